#include "map_page.hpp"

#include <algorithm>
#include <array>

#include "lab/results/html/row_chart.hpp"
#include "lab/results/html/symbols.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/quantities.hpp"
#include "report.hpp"

namespace pvlab::html {
namespace {

using map::Blocks;
using map::LockMap;
using map::Point;

// In the order of Blocks, whose names are also their classes in the style sheet.
constexpr std::array meanings{"no scene reached it", "blocks nobody", "blocks others as the holder",
                              "blocks others as a waiter"};

Markup effect_legend() {
  Markup keys;
  for (std::size_t i = meanings.size(); i-- > 0;) {
    keys += area_key(name_of(static_cast<Blocks>(i)), meanings.at(i));
  }
  return legend(keys);
}

std::span<const Point> points_in(const LockMap& lock, std::size_t function) {
  const auto within = [&](const Point& point) { return point.function == function; };
  const auto first = std::find_if(lock.points.begin(), lock.points.end(), within);
  return {first, std::find_if_not(first, lock.points.end(), within)};
}

// Without template arguments and parameters: queued::QueuedLock::lock_slow.
std::string bare_name(const map::Function& function) {
  std::string name;
  int depth = 0;
  for (const char character : short_name(function)) {
    depth += character == '<' || character == '(' ? 1 : 0;
    if (depth == 0) {
      name += character;
    }
    depth -= depth > 0 && (character == '>' || character == ')') ? 1 : 0;
  }
  return name;
}

Figure overview(const LockMap& lock) {
  std::size_t longest = 0;
  for (std::size_t function = 0; function < lock.functions.size(); ++function) {
    longest = std::max(longest, points_in(lock, function).size());
  }
  const Axis axis = linear_axis("instructions, in the order of their addresses", Quantity::number,
                                0, static_cast<double>(longest));
  Grid grid("function");
  grid.add_group("instructions", {meanings.begin(), meanings.end()});
  std::vector<ChartRow> rows;
  for (std::size_t function = 0; function < lock.functions.size(); ++function) {
    std::array<u64, meanings.size()> counts{};
    Markup drawing;
    double place = 0;
    for (const Point& point : points_in(lock, function)) {
      ++counts.at(static_cast<std::size_t>(point.worst.blocks));
      drawing.add(
          R"(<a href="#at{}" tabindex="-1">{}</a>)", number(point.address),
          block(axis, {place, place + 1}, fmt::format("{} flush", name_of(point.worst.blocks)),
                point.instruction + ": " + describe(point.worst)));
      ++place;
    }
    if (!drawing.empty()) {
      const std::string name = bare_name(lock.functions[function]);
      std::vector<Cell> cells{{name}};
      for (const u64 count : counts) {
        cells.push_back({std::to_string(count)});
      }
      grid.add_row(std::move(cells));
      rows.push_back({name, "tall", drawing});
    }
  }
  return {
      "Whom a preempted vCPU blocks",
      "The worst that happened when a vCPU was stopped at each instruction. Click one to see it.",
      row_chart(axis, rows) += effect_legend(), table(grid), true};
}

// A square for each scene that reached the instruction, the worst first.
Markup scene_strip(const Point& point) {
  std::vector<map::SceneEffect> scenes = point.scenes;
  std::stable_sort(scenes.begin(), scenes.end(),
                   [](const auto& a, const auto& b) { return b.effect < a.effect; });
  const Axis axis{.high = static_cast<double>(scenes.size())};
  Markup squares;
  double place = 0;
  for (const map::SceneEffect& seen : scenes) {
    squares += block(axis, {place, place + 0.75}, name_of(seen.effect.blocks),
                     seen.scene + ": " + describe(seen.effect), {0, 100});
    ++place;
  }
  return markup(R"(<svg width="{}" height="10">{}</svg><span class="faint">{}</span>)",
                8 * scenes.size(), squares, show_worst_scenes(point));
}

Figure listing(const LockMap& lock, std::size_t function) {
  Markup rows;
  const map::SourceLine* last = nullptr;
  for (const Point& point : points_in(lock, function)) {
    if (!point.source.file.empty() && (last == nullptr || *last != point.source)) {
      rows.add(R"(<tr class="source"><td colspan="4">{}  {}</td></tr>)", place_of(point.source),
               point.source.text);
    }
    last = &point.source;
    rows.add(R"(<tr id="at{}"><td class="faint">{} +{}</td><td>{}</td>)"
             R"(<td><span class="verdict {}"></span>{}</td><td>{}</td></tr>)"
             "\n",
             number(point.address), fmt::format("{:#x}", number(point.address)),
             number(point.address) - number(lock.functions[function].start), point.instruction,
             name_of(point.worst.blocks), describe(point.worst), scene_strip(point));
  }
  if (rows.empty()) {
    return {};
  }
  return {
      .title = bare_name(lock.functions[function]),
      .explanation = short_name(lock.functions[function]),
      .chart = markup(R"(<div class="scroll"><table class="listing"><thead><tr><th>address</th>)"
                      "<th>instruction</th><th>blocks, at worst</th><th>in each scene</th></tr>"
                      "</thead><tbody>{}</tbody></table></div>",
                      rows),
      .is_wide = true};
}

}  // namespace

Page map_page(const LockMap& lock, const HostFacts& host) {
  Page page{"Where preemption hurts " + lock.lock, lock.lock + ": " + summary_of(lock),
            lock.warnings};
  if (lock.points.empty()) {
    return page;
  }
  const Origin origin{
      false,
      fmt::format("KVM on {} · {}, {}, each with a window of {}",
                  host.cpu_model.value_or(host.architecture), counted(lock.scene_count, "scene"),
                  counted(lock.trial_count, "trial"), spell_time(lock.window))};
  Markup listings;
  for (std::size_t function = 0; function < lock.functions.size(); ++function) {
    listings += figure(listing(lock, function), {});
  }
  page.body = side_by_side(figure(overview(lock), origin));
  page.body.add(
      "<section><h2>Each instruction</h2><p>“all”: nobody got the lock any more. “some”: a "
      "newcomer did, but another waiter did not. A time: how long the others were held up. "
      "“3/18 head”: so in 3 of 18 scenes, the first being head.</p>{}</section>",
      side_by_side(listings));
  return page;
}

}  // namespace pvlab::html
