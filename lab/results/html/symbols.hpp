// Telling series apart. Colour never does it alone: shapes and dashes differ too.
#pragma once

#include <map>
#include <string>

#include "markup.hpp"

namespace pvlab::html {

enum class Shape : unsigned char { circle, square, triangle, diamond, wedge, cross, ring, bar };

struct Look {
  std::size_t index = 0;

  // For the style sheet: its colour and dashes.
  [[nodiscard]] std::string classes() const;
  [[nodiscard]] Shape shape() const;
};

// Each name keeps its look throughout a page.
class Looks {
 public:
  Look of(const std::string& name) {
    return looks_.try_emplace(name, Look{looks_.size()}).first->second;
  }

 private:
  std::map<std::string, Look> looks_;
};

// Once in a page, for all its markers.
Markup shape_definitions();
// Within an <svg>; the place is in percent of it.
Markup marker(Shape shape, double x, double y, const std::string& tooltip = "");

// Entries of a legend.
Markup line_key(Look look, const std::string& name);
Markup shape_key(Shape shape, const std::string& name);
Markup area_key(const std::string& classes, const std::string& name, double opacity = 1);
Markup legend(const Markup& keys);

}  // namespace pvlab::html
