// Named rows over one horizontal axis. Places are percentages, so a chart takes any width while its
// text keeps its size.
#pragma once

#include <optional>
#include <vector>

#include "axis.hpp"
#include "lab/runs/statistics.hpp"
#include "markup.hpp"

namespace pvlab::html {

struct ChartRow {
  Markup name;
  std::string classes;
  Markup drawing;  // SVG
  Markup value;
};

// The part of a row's height that a block fills, in percent.
struct Band {
  double top = 14;
  double height = 72;
};

Markup block(const Axis& axis, Bounds extent, const std::string& classes,
             const std::string& tooltip, Band band = {});
// Written on a block, if that is wide enough.
Markup block_label(const Axis& axis, Bounds extent, const std::string& classes,
                   const std::string& text);
Markup stem(const Axis& axis, Bounds extent);
Markup whisker(const Axis& axis, Bounds extent);

// `backdrop` is SVG that lies behind all rows.
Markup row_chart(const Axis& axis, const std::vector<ChartRow>& rows,
                 const std::string& value_heading = "", const Markup& backdrop = {});

}  // namespace pvlab::html
