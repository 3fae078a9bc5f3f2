// HTML that is safe by construction: tags come only from literals, and all else is escaped.
#pragma once

#include <fmt/core.h>

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

namespace pvlab::html {

class Markup;

// The compiler checks that it is a literal, with a {} for each filling.
template <class... Fillings>
using Pattern = fmt::format_string<std::conditional_t<true, const std::string&, Fillings>...>;

class Markup {
 public:
  Markup() = default;
  // Text stays text, between tags and in an attribute with double quotes.
  Markup(const std::string& text);
  Markup(const char* text) : Markup(std::string(text)) {}
  // A coordinate, to two decimals.
  Markup(double number);
  Markup(std::integral auto number) : source_(std::to_string(number)) {}

  // Only for what is part of the program.
  static Markup trusted(std::string source);

  template <class... Fillings>
  Markup& add(Pattern<Fillings...> pattern, const Fillings&... fillings) {
    source_ += fmt::vformat(pattern, fmt::make_format_args(Markup(fillings).source()...));
    return *this;
  }
  Markup& operator+=(const Markup& more) {
    source_ += more.source_;
    return *this;
  }

  [[nodiscard]] bool empty() const { return source_.empty(); }
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  std::string source_;
};

template <class... Fillings>
Markup markup(Pattern<Fillings...> pattern, const Fillings&... fillings) {
  Markup filled;
  filled.add<Fillings...>(pattern, fillings...);
  return filled;
}

}  // namespace pvlab::html
