#include "console_text.hpp"

#include <fmt/core.h>

#include <utility>

#include "text.hpp"

namespace pvlab {
namespace {

// A guest that never ends its line must not fill the host's memory.
constexpr std::size_t longest_line = 65536;

}  // namespace

std::string ConsoleText::add(VmId vm, std::string_view bytes) {
  std::string& held = held_back_[vm];
  if (held_back_.size() == 1) {
    held += bytes;
    return release(
        vm, held.size() - (reader_ == Reader::terminal ? unfinished_character_bytes(held) : 0));
  }
  std::string text;
  for (const char byte : bytes) {
    held += byte;
    if (byte == '\n' || held.size() == longest_line) {
      text += release(vm, held.size());
    }
  }
  return text;
}

std::string ConsoleText::finish() {
  std::string text;
  for (const VmId vm : held_back_.ids()) {
    text += release(vm, held_back_[vm].size());
  }
  return std::exchange(line_is_open_, false) && reader_ == Reader::terminal ? text + "\n" : text;
}

std::string ConsoleText::release(VmId vm, std::size_t count) {
  if (count == 0) {
    return "";
  }
  std::string text = held_back_[vm].substr(0, count);
  held_back_[vm].erase(0, count);
  if (reader_ == Reader::terminal) {
    // Serial drivers end lines with both, and the terminal adds its own.
    std::erase(text, '\r');
    text = printable(text, LineBreaks::keep);
  }
  if (held_back_.size() > 1) {
    return fmt::format("[vm{}] {}{}", number(vm), text, text.ends_with('\n') ? "" : "\n");
  }
  line_is_open_ = text.empty() ? line_is_open_ : !text.ends_with('\n');
  return text;
}

}  // namespace pvlab
