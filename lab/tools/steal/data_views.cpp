#include <fmt/format.h>

#include <cmath>
#include <span>
#include <utility>

#include "lab/results/report/json_figure.hpp"
#include "view.hpp"

namespace pvlab::steal {
namespace {

Json percent(Nanos part, Nanos whole) {
  return whole > 0ns ? Json(std::round(100'000 * in_seconds(part) / in_seconds(whole)) / 1000)
                     : Json();
}

Json row_entry(const Row& row, bool with_record) {
  Json entry{{"vm", figure(row.label.vm)},
             {"id", figure(row.label.cpu)},
             {"thread", figure(row.label.thread)},
             {"run_ns", figure(row.run)},
             {"halt_ns", figure(row.idle)},
             {"steal_ns", figure(row.steal)},
             {"run_percent", percent(row.run, row.elapsed())},
             {"halt_percent", percent(row.idle, row.elapsed())},
             {"steal_percent", percent(row.steal, row.elapsed())},
             {"recorded_steal_ns", row.record_time > 0ns ? figure(row.record_gain) : Json()},
             {"recorded_steal_percent", percent(row.record_gain, row.record_time)}};
  if (with_record) {
    entry["record_steal_ns"] = figure(row.record, &pvlab_steal_record::steal);
    entry["record_version"] = figure(row.record, &pvlab_steal_record::version);
    entry["record_flags"] = figure(row.record, &pvlab_steal_record::flags);
    entry["record_preempted"] = figure(row.record, &pvlab_steal_record::preempted);
    Json& bytes = entry["record_bytes"];
    if (row.record) {
      bytes = fmt::format("{:02x}", fmt::join(std::as_bytes(std::span(&*row.record, 1)), ""));
    }
  }
  return entry;
}

// One document, with each interval on a line of its own.
class JsonFrames : public View {
 public:
  explicit JsonFrames(const ViewSettings& settings)
      : opening_(fmt::format("{{\"schema\": 1, \"simulated\": {}, \"intervals\": [\n",
                             settings.simulated)),
        records_(settings.records) {}

  std::string frame(const Frame& frame) override {
    return (std::exchange(is_first_, false) ? opening_ : ",\n") + line(frame);
  }

  std::string finish(const std::optional<Frame>& average) override {
    return fmt::format("{}\n], \"average\":\n{}\n}}\n", is_first_ ? opening_ : "",
                       average ? line(*average) : "null");
  }

 private:
  [[nodiscard]] std::string line(const Frame& frame) const {
    Json entry{{"time_ns", figure(frame.end)},
               {"elapsed_ns", figure(frame.length)},
               {"all", row_entry(frame.all(), false)},
               {"vcpus", Json::array()}};
    for (const Row& row : frame.vcpus) {
      entry["vcpus"].push_back(row_entry(row, records_));
    }
    return entry.dump();
  }

  std::string opening_;
  bool records_;
  bool is_first_ = true;
};

class CsvFrames : public View {
 public:
  explicit CsvFrames(const ViewSettings& settings)
      : records_(settings.records), simulated_(settings.simulated) {}

  std::string frame(const Frame& frame) override { return heading() + lines("interval", frame); }

  std::string finish(const std::optional<Frame>& average) override {
    return heading() + (average ? lines("average", *average) : "");
  }

 private:
  [[nodiscard]] Json entry(const char* span, const char* kind, const Frame& frame,
                           const Row& row) const {
    Json cells{{"span", span},
               {"row", kind},
               {"time_ns", figure(frame.end)},
               {"elapsed_ns", figure(frame.length)}};
    cells.update(row_entry(row, records_));
    for (Json& cell : cells) {
      if (cell.is_number_float()) {
        cell = fmt::format("{:.3f}", cell.get<double>());
      }
    }
    cells["simulated"] = simulated_;
    return cells;
  }

  std::string heading() {
    return std::exchange(is_first_, false) ? csv_header(entry("", "", {}, {})) : "";
  }

  [[nodiscard]] std::string lines(const char* span, const Frame& frame) const {
    std::string text = csv_line(entry(span, "all", frame, frame.all()));
    for (const Row& row : frame.vcpus) {
      text += csv_line(entry(span, "vcpu", frame, row));
    }
    return text;
  }

  bool records_;
  bool simulated_;
  bool is_first_ = true;
};

}  // namespace

std::unique_ptr<View> json_view(const ViewSettings& settings) {
  return std::make_unique<JsonFrames>(settings);
}

std::unique_ptr<View> csv_view(const ViewSettings& settings) {
  return std::make_unique<CsvFrames>(settings);
}

}  // namespace pvlab::steal
