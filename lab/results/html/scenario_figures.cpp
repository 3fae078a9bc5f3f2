#include "scenario_figures.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "lab/results/report/digest_grid.hpp"
#include "lab/results/report/ranks.hpp"
#include "lab/results/report/remarks.hpp"
#include "lab/text/numbers.hpp"
#include "row_chart.hpp"

namespace pvlab::html {
namespace {

std::string row_heading(const ScenarioSummary& scenario) {
  return has_lock(scenario.config()) ? "lock" : "name";
}

Markup name_of_row(const ScenarioSummary& scenario, const Contender& contender) {
  return is_set_aside(contender) ? markup("{} {}", contender.name,
                                          toned({why_unranked(scenario, contender), Tone::bad}))
                                 : Markup(contender.name);
}

// A lock that failed or was cut short gets no bar.
std::optional<Sample> drawn_rate(const Contender& contender) {
  return contender.status == RunStatus::ok ? contender.digest.rate() : std::nullopt;
}

std::string show_interval(Bounds interval) {
  return show_rate(interval.low) + " to " + show_rate(interval.high);
}

Markup throughput_table(const ScenarioSummary& scenario, const std::string& unit) {
  Grid grid(row_heading(scenario));
  grid.add_group(unit, {"mean", "sd", "95% interval"});
  grid.add_group("", {"of the best", "runs", "fairness"});
  for (const Contender* contender : in_rank_order(scenario)) {
    const bool two_states = contender->digest.states.has_value();
    const std::optional<Sample> rate = two_states ? std::nullopt : contender->digest.rate();
    std::vector<Cell> cells{{contender->name}};
    two_states ? add_rate(cells, contender->digest) : add_rate(cells, rate);
    cells.push_back({show_if(rate ? interval_of_mean(*rate) : std::nullopt, show_interval)});
    cells.push_back(standing_of(scenario, *contender));
    cells.push_back({std::to_string(contender->runs.size())});
    cells.push_back({show_if(contender->digest.fairness, show_ratio)});
    grid.add_row(std::move(cells));
  }
  return table(grid);
}

struct Percentile {
  const char* name;
  Nanos WaitTimes::*time;
  Shape shape;
};

constexpr std::array percentiles{Percentile{"p50", &WaitTimes::p50, Shape::ring},
                                 Percentile{"p99", &WaitTimes::p99, Shape::circle},
                                 Percentile{"p99.9", &WaitTimes::p999, Shape::triangle},
                                 Percentile{"max", &WaitTimes::max, Shape::bar}};

struct LockState {
  const char* classes;
  const char* name;
};

constexpr std::array lock_states{
    LockState{"held", "held"}, LockState{"held-preempted", "holder preempted"},
    LockState{"stalled", "free, but a running vCPU waits"}, LockState{"free", "free, unwanted"}};

struct VcpuSteal {
  std::string name;
  double stolen = 0;
  double whole = 0;

  [[nodiscard]] double share() const { return whole > 0 ? stolen / whole : 0; }
};

std::vector<VcpuSteal> pooled_steal(const Contender& contender) {
  const VmShape shape = contender.runs.front()->config.shape;
  std::vector<VcpuSteal> vcpus(shape.total_vcpus());
  for (const RunResult* run : contender.runs) {
    for (const VcpuResult& vcpu : run->vcpus) {
      const std::size_t index = number(vcpu.vm) * shape.vcpus_per_vm + number(vcpu.id);
      if (index < vcpus.size()) {
        vcpus[index].stolen += in_seconds(vcpu.times.steal);
        vcpus[index].whole += in_seconds(vcpu.times.run + vcpu.times.steal + vcpu.times.halt);
      }
    }
  }
  for (std::size_t i = 0; i < vcpus.size(); ++i) {
    vcpus[i].name = (shape.vms > 1 ? fmt::format("vm{} ", i / shape.vcpus_per_vm) : "") +
                    fmt::format("vCPU {}", i % shape.vcpus_per_vm);
  }
  return vcpus;
}

// vCPU n has the stretch from n to n + 1.
Axis vcpu_axis(VmShape shape) {
  const u32 count = shape.total_vcpus();
  const bool by_vm = shape.vms > 1;
  Axis axis{by_vm ? fmt::format("{} in each VM", counted(shape.vcpus_per_vm, "vCPU")) : "vCPU", 0,
            static_cast<double>(count)};
  const u32 labels = by_vm ? shape.vms : count;
  const double width = by_vm ? shape.vcpus_per_vm : 1;
  const u32 stride = std::bit_ceil((labels + 7) / 8);
  for (u32 i = 0; i < labels; i += stride) {
    axis.ticks.push_back({(i + 0.5) * width, fmt::format("{}{}", by_vm ? "vm" : "", i),
                          labels > 4 && i / stride % 2 == 1});
  }
  return axis;
}

// Beyond these, each cell stands for several vCPUs and shows the one that lost most.
constexpr std::size_t most_cells = 64;

// An opacity at which a cell without steal can still be seen.
double heat_of(double share) { return 0.05 + 0.85 * share; }

Markup steal_cells(const Axis& axis, const std::vector<VcpuSteal>& vcpus) {
  const std::size_t stride = (vcpus.size() + most_cells - 1) / most_cells;
  Markup cells;
  for (std::size_t first = 0; first < vcpus.size(); first += stride) {
    const std::size_t end = std::min(first + stride, vcpus.size());
    const VcpuSteal& worst =
        *std::max_element(&vcpus[first], vcpus.data() + end,
                          [](const auto& a, const auto& b) { return a.share() < b.share(); });
    const Bounds extent{static_cast<double>(first), static_cast<double>(end)};
    const std::string share = show_share(worst.share());
    cells.add(R"(<g fill-opacity="{}">{}</g>{})", heat_of(worst.share()),
              block(axis, extent, vcpus.size() > 32 ? "heat dense" : "heat",
                    worst.name + ": " + share, {2, 96}),
              block_label(axis, extent, "", share));
  }
  return cells;
}

}  // namespace

std::string machine_of(const Config& config, const HostFacts& host) {
  return config.machine ? "Simulated " + config.machine->name
                        : (config.engine == EngineKind::kvm ? "KVM on " : "Native threads on ") +
                              host.cpu_model.value_or(host.architecture);
}

Figure throughput_figure(const ScenarioSummary& scenario, const SharedAxes& axes, Looks& looks,
                         std::optional<VmId> vm) {
  if (std::ranges::none_of(scenario.contenders,
                           [](const Contender& one) { return drawn_rate(one).has_value(); })) {
    return {};
  }
  const Axis axis = axes.rate(scenario.config(), vm);
  bool has_intervals = false;
  std::vector<ChartRow> rows;
  for (const Contender* contender : in_rank_order(scenario)) {
    ChartRow& row = rows.emplace_back(
        ChartRow{name_of_row(scenario, *contender), looks.of(contender->name).classes()});
    if (const std::optional<std::string> states = show_states(contender->digest)) {
      for (const Sample& state : contender->digest.states.value()) {
        row.drawing +=
            marker(Shape::circle, axis.percent(state.mean), 50, counted(state.count, "run"));
      }
      row.value = *states;
    } else if (const std::optional<Sample> rate = drawn_rate(*contender)) {
      const std::optional<Bounds> interval = interval_of_mean(*rate);
      row.drawing = block(axis, {0, rate->mean}, "bar", show_if(interval, show_interval));
      row.drawing += interval ? whisker(axis, *interval) : Markup();
      has_intervals = has_intervals || interval;
      const bool is_best = scenario.contenders.size() > 1 && scenario.best &&
                           contender == &scenario.contenders.at(*scenario.best);
      row.value = toned({show_rate(rate->mean), is_best ? Tone::good : Tone::plain});
    }
  }
  return {"Throughput",
          has_intervals ? "Higher is better. Whiskers are 95% confidence intervals of the mean."
                        : "Higher is better. One run each, so there are no intervals.",
          row_chart(axis, rows, "mean"), throughput_table(scenario, axis.title)};
}

Figure wait_figure(const ScenarioSummary& scenario, const SharedAxes& axes, Looks& looks) {
  const bool locks = has_lock(scenario.config());
  const auto nanoseconds = [](Nanos time) { return static_cast<double>(time.count()); };
  std::vector<std::string> headings;
  Markup keys;
  for (const Percentile& percentile : percentiles) {
    headings.emplace_back(percentile.name);
    keys += shape_key(percentile.shape, percentile.name);
  }
  const Axis axis = axes.waits(scenario.config());
  Grid grid(row_heading(scenario));
  grid.add_group("", headings);
  std::vector<ChartRow> rows;
  for (const Contender* contender : in_rank_order(scenario)) {
    const std::optional<WaitTimes> waits = waits_of(*contender);
    if (!waits) {
      continue;
    }
    Markup drawing = stem(axis, {nanoseconds(waits->p50), nanoseconds(waits->max)});
    std::vector<Cell> cells{{contender->name}};
    for (const Percentile& percentile : percentiles) {
      const Nanos time = (*waits).*percentile.time;
      drawing += marker(percentile.shape, axis.percent(nanoseconds(time)), 50,
                        fmt::format("{}: {}", percentile.name, show_time(time)));
      cells.push_back({show_time(time)});
    }
    rows.push_back({name_of_row(scenario, *contender), looks.of(contender->name).classes(), drawing,
                    show_time(waits->max)});
    grid.add_row(std::move(cells));
  }
  if (rows.empty()) {
    return {};
  }
  return {locks ? "The tail of the waits" : "The tail of the rounds",
          "Lower is better. Percentiles are medians over the runs; max is the longest of all.",
          row_chart(axis, rows, "max") += legend(keys), table(grid)};
}

Figure lock_time_figure(const ScenarioSummary& scenario) {
  const Axis axis = linear_axis("share of the elapsed time", Quantity::share, 0, 1);
  Grid grid("lock");
  grid.add_group("", {"held", "holder preempted", "free with waiters", "free"});
  std::vector<ChartRow> rows;
  for (const Contender* contender : in_rank_order(scenario)) {
    const std::optional<LockShares>& time = contender->digest.lock_time;
    if (!time) {
      continue;
    }
    const std::array<std::optional<double>, lock_states.size()> shares{
        time->held_running, time->held_preempted, time->free_with_waiters, time->free};
    ChartRow& row = rows.emplace_back(ChartRow{name_of_row(scenario, *contender)});
    std::vector<Cell> cells{{contender->name}};
    Bounds extent;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const std::string share = show_if(shares.at(i), show_share);
      const LockState& state = lock_states.at(i);
      extent = {extent.high, extent.high + shares.at(i).value_or(0)};
      row.drawing += block(axis, extent, state.classes, fmt::format("{}: {}", state.name, share));
      row.drawing += block_label(axis, extent, state.classes, share);
      cells.push_back({share});
    }
    grid.add_row(std::move(cells));
  }
  if (rows.empty()) {
    return {};
  }
  Markup keys;
  for (const LockState& state : lock_states) {
    keys += area_key(state.classes, state.name);
  }
  return {"Where the lock's time went",
          scenario.config().engine == EngineKind::native
              ? "Linux preempts threads unseen, so a preempted holder counts as held."
              : "A preempted holder, or a free lock with waiters, is time lost to everybody.",
          row_chart(axis, rows) += legend(keys), table(grid)};
}

Figure steal_figure(const ScenarioSummary& scenario) {
  constexpr u32 most_columns = 16;
  const VmShape shape = scenario.config().shape;
  const Axis axis = vcpu_axis(shape);
  const bool lists_each = shape.total_vcpus() <= most_columns;
  Grid grid(row_heading(scenario));
  std::vector<ChartRow> rows;
  for (const Contender* contender : in_rank_order(scenario)) {
    if (!contender->digest.steal) {
      continue;
    }
    const std::vector<VcpuSteal> vcpus = pooled_steal(*contender);
    if (vcpus.size() != shape.total_vcpus()) {
      continue;
    }
    const auto [least, most] = std::minmax_element(
        vcpus.begin(), vcpus.end(), [](auto& a, auto& b) { return a.share() < b.share(); });
    const std::string all = show_share(*contender->digest.steal);
    std::vector<std::string> headings{"all", "least", "most"};
    std::vector<Cell> cells{
        {contender->name}, {all}, {show_share(least->share())}, {show_share(most->share())}};
    for (std::size_t i = 0; lists_each && i < vcpus.size(); ++i) {
      headings.push_back(vcpus[i].name);
      cells.push_back({show_share(vcpus[i].share())});
    }
    if (rows.empty()) {
      grid.add_group("", headings);
    }
    grid.add_row(std::move(cells));
    rows.push_back({name_of_row(scenario, *contender), "", steal_cells(axis, vcpus), all});
  }
  if (rows.empty()) {
    return {};
  }
  Markup keys;
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    keys += area_key("heat", show_share(share), heat_of(share));
  }
  return {shape.total_vcpus() > most_cells ? "Steal per vCPU, the most of each group"
                                           : "Steal per vCPU",
          "The share of its time that a vCPU was runnable but not running.",
          row_chart(axis, rows, "all") += legend(keys), table(grid)};
}

}  // namespace pvlab::html
