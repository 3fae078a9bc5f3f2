#include "text_file.hpp"

#include <fmt/core.h>
#include <iconv.h>

#include <cerrno>
#include <fstream>
#include <optional>

#include "quantities.hpp"
#include "text.hpp"
#include "used_files.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

std::optional<std::string> to_utf8(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return std::nullopt;
  }
  std::string text(3 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  return unread == 0 ? std::optional(text) : std::nullopt;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace

std::string read_small_file(const std::filesystem::path& path, std::size_t most_bytes) {
  const auto refuse = [&](std::string_view why) {
    throw InputError(fmt::format("{} {}", in_quotes(path.string()), why));
  };
  const auto refuse_unreadable = [&](int error) {
    // A path in a sweep file starts at that file's folder, which the user may not expect.
    std::error_code ignored;
    const std::string start =
        path.is_relative()
            ? " It starts at " + in_quotes(std::filesystem::current_path(ignored).string()) + "."
            : "";
    refuse(fmt::format("cannot be read: {}. Check the path and its permissions.{}",
                       describe_errno(error), start));
  };
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) {
    refuse_unreadable(error.value());
  }
  if (!std::filesystem::is_regular_file(status)) {
    refuse("is not a regular file. Save the text in one, and give its path.");
  }
  note_input(path);
  std::string bytes(most_bytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (!file.is_open() || file.bad()) {
    refuse_unreadable(errno);
  }
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  if (bytes.size() > most_bytes) {
    refuse(fmt::format("is larger than {}, which is the limit. Check that it is the right file.",
                       spell_quantity(most_bytes, Unit::bytes)));
  }
  return bytes;
}

std::string decoded_text(std::string_view bytes) {
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  std::optional<std::string> text = to_utf8(std::string(bytes), is_utf16 ? "UTF-16" : "UTF-8");
  if (!text && !is_utf16) {
    text = to_utf8(std::string(bytes), "CP1252");
  }
  if (!text || text->find('\0') != std::string::npos) {
    throw InputError("this is not text in an encoding that pvlab knows. Save it as UTF-8.");
  }
  const std::string unmarked = replaced(replaced(*text, "\ufeff", ""), "\u00a0", " ");
  return replaced(replaced(unmarked, "\r\n", "\n"), "\r", "\n");
}

}  // namespace pvlab
