#include "line_chart.hpp"

#include <algorithm>

#include "lab/text/layout.hpp"

namespace pvlab::html {
namespace {

// Beyond these, names go into a legend below the chart.
constexpr std::size_t most_end_labels = 18;
constexpr std::size_t longest_end_label = 22;
constexpr double label_height = 5.2;  // in percent of the plot's

struct Plot {
  Axis x;
  Axis y;

  [[nodiscard]] double top(double value) const { return 100 - y.percent(value); }
  [[nodiscard]] bool shows(const Dot& dot) const { return dot.y && (*dot.y > 0 || !y.is_log); }
};

Markup draw_axes(const Plot& plot) {
  Markup drawing;
  for (const Tick& tick : plot.y.ticks) {
    drawing.add(R"(<line class="rule" x2="100%" y1="{0}%" y2="{0}%"/>)"
                R"(<text class="tick left" x="-7" y="{0}%">{1}</text>)",
                plot.top(tick.value), tick.label);
  }
  for (const Tick& tick : plot.x.ticks) {
    drawing.add(R"(<line class="edge" x1="{0}%" x2="{0}%" y1="100%" y2="101.5%"/>)"
                R"(<text class="tick{1}" x="{0}%" y="100%" dy="19">{2}</text>)",
                plot.x.percent(tick.value), tick.is_minor ? " minor" : "", tick.label);
  }
  return drawing.add(R"(<line class="edge" x2="100%" y1="100%" y2="100%"/>)");
}

// Intervals at the same x would hide each other, so each curve's are `shift` pixels aside.
Markup draw_curve(const Plot& plot, const Curve& curve, double shift) {
  Markup intervals;
  Markup lines;
  Markup markers;
  const Dot* previous = nullptr;
  for (const Dot& dot : curve.dots) {
    if (!plot.shows(dot)) {
      previous = nullptr;
      continue;
    }
    const double x = plot.x.percent(dot.x);
    const double y = plot.top(dot.y.value());
    if (previous != nullptr) {
      lines.add(R"(<line class="curve" x1="{}%" y1="{}%" x2="{}%" y2="{}%"/>)",
                plot.x.percent(previous->x), plot.top(previous->y.value()), x, y);
    }
    if (dot.interval) {
      intervals.add(R"(<line class="interval" x1="{0}%" x2="{0}%" y1="{1}%" y2="{2}%"/>)", x,
                    plot.top(dot.interval->low), plot.top(dot.interval->high));
    }
    markers += marker(curve.look.shape(), x, y, dot.tooltip);
    previous = &dot;
  }
  return markup(R"(<svg x="{}">{}</svg>{}{})", shift, intervals, lines, markers);
}

// Each as near to the height of its curve's last dot as the others allow.
std::vector<Markup> end_labels(const Plot& plot, const std::vector<Curve>& curves) {
  struct Label {
    std::size_t curve;
    double wanted;
    double top;
  };
  std::vector<Label> labels;
  for (std::size_t i = 0; i < curves.size(); ++i) {
    const auto last = std::find_if(curves[i].dots.rbegin(), curves[i].dots.rend(),
                                   [&](const Dot& dot) { return plot.shows(dot); });
    if (last != curves[i].dots.rend()) {
      labels.push_back({i, plot.top(last->y.value()), 0});
    }
  }
  std::stable_sort(labels.begin(), labels.end(),
                   [](const Label& a, const Label& b) { return a.wanted < b.wanted; });
  double limit = 0;
  for (Label& label : labels) {
    label.top = std::max(label.wanted, limit);
    limit = label.top + label_height;
  }
  limit = 100;
  std::vector<Markup> drawn(curves.size());
  for (auto label = labels.rbegin(); label != labels.rend(); ++label) {
    const double top = std::min(label->top, limit);
    limit = top - label_height;
    const Curve& curve = curves[label->curve];
    drawn[label->curve].add(
        R"(<svg class="end" x="100%"><line class="leader" x2="16" y1="{0}%" y2="{1}%"/>)"
        R"(<svg x="23">{2}</svg><text x="33" y="{1}%">{3}</text></svg>)",
        label->wanted, top, marker(curve.look.shape(), 0, top), curve.name);
  }
  return drawn;
}

}  // namespace

Markup line_chart(const Measure& across, const Measure& up, const std::vector<Curve>& curves) {
  std::vector<double> ys;
  double reach = 0;
  for (const Curve& curve : curves) {
    for (const Dot& dot : curve.dots) {
      if (dot.y) {
        ys.push_back(*dot.y);
        reach = std::max(reach, dot.interval.value_or(Bounds{}).high);
      }
    }
  }
  return line_chart(across, result_axis(up.title, up.quantity, ys, reach), curves);
}

Markup line_chart(const Measure& across, const Axis& up, const std::vector<Curve>& curves) {
  std::vector<double> xs;
  bool has_values = false;
  bool has_zeros = false;
  std::size_t longest_name = 0;
  for (const Curve& curve : curves) {
    longest_name = std::max(longest_name, width_of(curve.name));
    for (const Dot& dot : curve.dots) {
      xs.push_back(dot.x);
      has_values = has_values || dot.y;
      has_zeros = has_zeros || dot.y == 0.0;
    }
  }
  if (!has_values) {
    return {};
  }
  const Plot plot{setting_axis(across.title, across.quantity, xs), up};
  const bool names_ends = curves.size() <= most_end_labels && longest_name <= longest_end_label;
  const std::vector<Markup> labels =
      names_ends ? end_labels(plot, curves) : std::vector<Markup>(curves.size());
  Markup drawing = draw_axes(plot);
  Markup keys;
  for (std::size_t i = 0; i < curves.size(); ++i) {
    const auto count = static_cast<double>(curves.size());
    const double shift = (static_cast<double>(i) - (count - 1) / 2) * std::min(2.0, 16 / count);
    drawing.add("<g class=\"series {}\">{}{}</g>\n", curves[i].look.classes(),
                draw_curve(plot, curves[i], shift), labels[i]);
    keys += line_key(curves[i].look, curves[i].name);
  }
  const bool hides_zeros = plot.y.is_log && has_zeros;
  return markup(R"(<div class="chart lines{}" style="--name:{}"><div class="axis up">{}{}</div>)"
                R"(<div class="plot"><svg>{}</svg><div class="axis">{}</div></div>{}</div>)",
                names_ends ? " named" : "", longest_name, plot.y.caption(),
                hides_zeros ? "; zeros are left out" : "", drawing, plot.x.caption(), legend(keys));
}

}  // namespace pvlab::html
