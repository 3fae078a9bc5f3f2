#include "markup.hpp"

#include <cmath>

#include "vmm/support/printable.hpp"

namespace pvlab::html {

Markup::Markup(const std::string& text) {
  for (const char character : printable(text, LineBreaks::keep)) {
    switch (character) {
      case '&':
        source_ += "&amp;";
        break;
      case '<':
        source_ += "&lt;";
        break;
      case '>':
        source_ += "&gt;";
        break;
      case '"':
        source_ += "&quot;";
        break;
      default:
        source_ += character;
    }
  }
}

Markup::Markup(double number) : source_(fmt::format("{}", std::round(number * 100) / 100)) {}

Markup Markup::trusted(std::string source) {
  Markup whole;
  whole.source_ = std::move(source);
  return whole;
}

}  // namespace pvlab::html
