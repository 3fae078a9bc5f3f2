#include "row_chart.hpp"

#include <algorithm>

namespace pvlab::html {

Markup block(const Axis& axis, Bounds extent, const std::string& classes,
             const std::string& tooltip, Band band) {
  const double left = axis.percent(extent.low);
  return markup(R"(<rect class="{}" x="{}%" width="{}%" y="{}%" height="{}%">{}</rect>)", classes,
                left, std::max(0.0, axis.percent(extent.high) - left), band.top, band.height,
                tooltip.empty() ? Markup() : markup("<title>{}</title>", tooltip));
}

Markup block_label(const Axis& axis, Bounds extent, const std::string& classes,
                   const std::string& text) {
  const double left = axis.percent(extent.low);
  const double width = axis.percent(extent.high) - left;
  const double room = width / static_cast<double>(text.size());
  return room < 2.7 ? Markup()
                    : markup(R"(<text class="inside {}{}" x="{}%" y="50%">{}</text>)", classes,
                             room < 4 ? " minor" : "", left + width / 2, text);
}

Markup stem(const Axis& axis, Bounds extent) {
  return markup(R"(<line class="stem" x1="{}%" x2="{}%" y1="50%" y2="50%"/>)",
                axis.percent(extent.low), axis.percent(extent.high));
}

Markup whisker(const Axis& axis, Bounds extent) {
  Markup lines = markup(R"(<line x1="{}%" x2="{}%" y1="50%" y2="50%"/>)", axis.percent(extent.low),
                        axis.percent(extent.high));
  // An end without a cap lies beyond the axis.
  for (const double end : {extent.low, extent.high}) {
    if (end >= axis.low && end <= axis.high) {
      lines.add(R"(<line x1="{0}%" x2="{0}%" y1="32%" y2="68%"/>)", axis.percent(end));
    }
  }
  return markup(R"(<g class="whisker">{}</g>)", lines);
}

Markup row_chart(const Axis& axis, const std::vector<ChartRow>& rows,
                 const std::string& value_heading, const Markup& backdrop) {
  Markup rules;
  Markup labels;
  for (const Tick& tick : axis.ticks) {
    const double x = axis.percent(tick.value);
    rules.add(R"(<line class="rule" x1="{0}%" x2="{0}%" y2="100%"/>)", x);
    labels.add(R"(<text class="tick{}" x="{}%" y="15">{}</text>)", tick.is_minor ? " minor" : "", x,
               tick.label);
  }
  Markup body;
  for (const ChartRow& row : rows) {
    body.add(R"(<div class="name">{}</div><svg class="track {}">{}</svg>)"
             R"(<div class="value">{}</div>)"
             "\n",
             row.name, row.classes, row.drawing, row.value);
  }
  return markup(R"(<div class="chart rows"><div class="value heading">{}</div>)"
                R"(<svg class="backdrop" style="grid-row:2/{}">{}{}</svg>)"
                R"({}<svg class="scale">{}</svg><div class="axis">{}</div></div>)",
                value_heading, rows.size() + 2, rules, backdrop, body, labels, axis.caption());
}

}  // namespace pvlab::html
