#include "symbols.hpp"

#include <array>

namespace pvlab::html {
namespace {

// As many as page.css has. With six shapes, 42 series differ in colour or shape.
constexpr std::size_t colour_count = 7;
constexpr std::size_t dash_count = 3;
constexpr std::size_t series_shape_count = 6;

// In the order of Shape.
constexpr std::array outlines{"M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
                              "M-3.6-3.6h7.2v7.2h-7.2z",
                              "M0-5l5 8.6h-10z",
                              "M0-5.2l5.2 5.2l-5.2 5.2l-5.2-5.2z",
                              "M0 5l5-8.6h-10z",
                              "M-1.6-5h3.2v3.4h3.4v3.2h-3.4v3.4h-3.2v-3.4h-3.4v-3.2h3.4z",
                              "M-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0m1.7 0a4.3 4.3 0 1 1 8.6 0"
                              "a4.3 4.3 0 1 1-8.6 0",
                              "M-1.5-8h3v16h-3z"};

Markup key(const std::string& classes, const Markup& drawing, const std::string& name) {
  return markup(R"(<li><svg class="{}" aria-hidden="true">{}</svg><span>{}</span></li>)", classes,
                drawing, name);
}

}  // namespace

std::string Look::classes() const {
  return fmt::format("c{} d{}", index % colour_count, index / colour_count % dash_count);
}

Shape Look::shape() const { return static_cast<Shape>(index % series_shape_count); }

Markup shape_definitions() {
  Markup paths;
  for (std::size_t i = 0; i < outlines.size(); ++i) {
    paths.add(R"(<path id="m{}" d="{}"/>)", i, outlines.at(i));
  }
  return markup(R"(<svg class="shapes" aria-hidden="true"><defs>{}</defs></svg>)", paths);
}

Markup marker(Shape shape, double x, double y, const std::string& tooltip) {
  return markup(R"(<use href="#m{}" x="{}%" y="{}%">{}</use>)", static_cast<int>(shape), x, y,
                tooltip.empty() ? Markup() : markup("<title>{}</title>", tooltip));
}

Markup line_key(Look look, const std::string& name) {
  return key(look.classes() + " long",
             markup(R"(<line class="curve" x2="100%" y1="50%" y2="50%"/>{})",
                    marker(look.shape(), 50, 50)),
             name);
}

Markup shape_key(Shape shape, const std::string& name) {
  return key("plain", marker(shape, 50, 50), name);
}

Markup area_key(const std::string& classes, const std::string& name, double opacity) {
  return key(classes,
             markup(R"(<rect width="100%" height="100%" rx="2" fill-opacity="{}"/>)", opacity),
             name);
}

Markup legend(const Markup& keys) { return markup(R"(<ul class="legend">{}</ul>)", keys); }

}  // namespace pvlab::html
