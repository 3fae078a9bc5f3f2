#include "journal_line.hpp"

#include <fmt/core.h>

#include <charconv>

#include "checksum.hpp"
#include "locks/types.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

constexpr u32 journal_format = 1;

std::string opening(std::string_view sum) {
  return fmt::format(R"({}{},"crc64":"{}",)", journal_mark, journal_format, sum);
}

}  // namespace

std::string journal_line(std::string_view kind, std::string_view value) {
  const std::string rest = fmt::format("\"{}\":{}}}", kind, value);
  return opening(checksum(rest)) + rest + "\n";
}

bool is_intact(std::string_view line) {
  if (!line.starts_with(journal_mark)) {
    return false;
  }
  u32 format = 0;
  std::from_chars(line.data() + journal_mark.size(), line.data() + line.size(), format);
  if (format > journal_format) {
    throw InputError(fmt::format(
        "this journal has format {}, and this pvlab knows only up to {}. Use a newer pvlab.",
        format, journal_format));
  }
  const std::size_t start = opening("").size() + checksum_digits;
  return line.size() > start && line.starts_with(opening(checksum(line.substr(start))));
}

std::filesystem::path journal_of(const std::filesystem::path& results) {
  return results.string() + ".journal";
}

}  // namespace pvlab
