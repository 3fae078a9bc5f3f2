#include "counters.hpp"

#include <fmt/core.h>

#include "lab/text/layout.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "locks/events.hpp"

namespace pvlab {
namespace {

struct EventSums {
  EventTotals counts{};

  u64 operator[](Event event) const { return counts.at(static_cast<std::size_t>(event)); }
  [[nodiscard]] double ratio(Event total, Event per) const {
    return static_cast<double>((*this)[total]) / static_cast<double>((*this)[per]);
  }
  [[nodiscard]] std::string mean_time(Event total_ns, Event per) const {
    return show_time(Nanos{static_cast<i64>((*this)[total_ns] / (*this)[per])});
  }
};

std::string kick_line(const EventSums& events) {
  if (events[Event::pv_kick_unlock] == 0) {
    return "";
  }
  std::string text = fmt::format("on average {} to send, {:.2f} hash hops",
                                 events.mean_time(Event::pv_latency_kick, Event::pv_kick_unlock),
                                 events.ratio(Event::pv_hash_hops, Event::pv_kick_unlock));
  if (events[Event::pv_kick_wake] != 0) {
    text += fmt::format(", {} until the waiter runs",
                        events.mean_time(Event::pv_latency_wake, Event::pv_kick_wake));
  }
  return paragraph("kicks     ", text);
}

std::string cascade_line(const EventSums& events) {
  if (events[Event::pv_cascade_waiters] == 0 || events[Event::pv_wait_early] == 0) {
    return "";
  }
  const std::string mean =
      events[Event::pv_cascades] == 0
          ? "all began in the warm-up"
          : fmt::format("{:.1f} waiters on average",
                        events.ratio(Event::pv_cascade_waiters, Event::pv_cascades));
  return paragraph(
      "cascades  ",
      fmt::format("{}, {} at most; {} of early waits were behind a halted waiter, {} behind a "
                  "preempted one",
                  mean, events[Event::pv_cascade_longest],
                  show_share(events.ratio(Event::pv_wait_early_halted, Event::pv_wait_early)),
                  show_share(events.ratio(Event::pv_wait_early_preempted, Event::pv_wait_early))));
}

}  // namespace

std::string counter_line(std::string_view lead, std::span<const u64> counts,
                         std::span<const char* const> names) {
  std::vector<std::string> items;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (counts[i] != 0) {
      items.push_back(fmt::format("{}={}", names[i], counts[i]));
    }
  }
  return items.empty() ? "" : paragraph(lead, join(items, " "));
}

std::string event_lines(const Contender& experiment) {
  EventSums events;
  for (const RunResult* run : experiment.runs) {
    add_lock_events(events.counts, run->total.events);
  }
  return counter_line("events    ", events.counts, event_names) + kick_line(events) +
         cascade_line(events);
}

}  // namespace pvlab
