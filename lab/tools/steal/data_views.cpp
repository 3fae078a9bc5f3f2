// JSON and CSV, from one list of fields. Every value is a number or hexadecimal, so none needs
// escaping.
#include <fmt/format.h>

#include <span>
#include <utility>

#include "view.hpp"

namespace pvlab::steal {
namespace {

struct Datum {
  const char* name;
  std::optional<std::string> value;
  bool is_text = false;
};

template <class T>
std::optional<std::string> when(bool is_known, T value) {
  return is_known ? std::optional{fmt::to_string(value)} : std::nullopt;
}

template <class Id>
std::optional<std::string> id_of(const std::optional<Id>& id) {
  return when(id.has_value(), number(id.value_or(Id{})));
}

std::optional<std::string> percent(Nanos part, Nanos whole) {
  return when(whole > 0ns,
              fmt::format("{:.3f}", 100 * in_seconds(part) / in_seconds(std::max(whole, 1ns))));
}

std::vector<Datum> data_of(const Row& row, bool with_record) {
  std::vector<Datum> data{
      {"vm", id_of(row.label.vm)},
      {"id", id_of(row.label.cpu)},
      {"thread", id_of(row.label.thread)},
      {"run_ns", std::to_string(row.run.count())},
      {"halt_ns", std::to_string(row.idle.count())},
      {"steal_ns", std::to_string(row.steal.count())},
      {"run_percent", percent(row.run, row.elapsed())},
      {"halt_percent", percent(row.idle, row.elapsed())},
      {"steal_percent", percent(row.steal, row.elapsed())},
      {"recorded_steal_ns", when(row.record_time > 0ns, row.record_gain.count())},
      {"recorded_steal_percent", percent(row.record_gain, row.record_time)},
  };
  if (with_record) {
    const bool has = row.record.has_value();
    const pvlab_steal_record record = row.record.value_or(pvlab_steal_record{});
    const std::span bytes(reinterpret_cast<const u8*>(&record), sizeof record);
    data.insert(data.end(),
                {{"record_steal_ns", when(has, record.steal)},
                 {"record_version", when(has, record.version)},
                 {"record_flags", when(has, record.flags)},
                 {"record_preempted", when(has, record.preempted)},
                 {"record_bytes", when(has, fmt::format("{:02x}", fmt::join(bytes, ""))), true}});
  }
  return data;
}

class JsonView : public View {
 public:
  explicit JsonView(const ViewSettings& settings)
      : opening_(fmt::format("{{\"schema\": 1, \"simulated\": {}, \"intervals\": [\n",
                             settings.simulated)),
        records_(settings.records) {}

  std::string frame(const Frame& frame) override {
    return (std::exchange(is_first_, false) ? opening_ : ",\n") + object(frame);
  }

  std::string finish(const std::optional<Frame>& average) override {
    return fmt::format("{}\n], \"average\":\n{}\n}}\n", is_first_ ? opening_ : "",
                       average ? object(*average) : "null");
  }

 private:
  static std::string object(const Row& row, bool with_record) {
    std::vector<std::string> members;
    for (const Datum& datum : data_of(row, with_record)) {
      members.push_back(fmt::format("\"{0}\": {1}{2}{1}", datum.name,
                                    datum.value && datum.is_text ? "\"" : "",
                                    datum.value.value_or("null")));
    }
    return fmt::format("{{{}}}", fmt::join(members, ", "));
  }

  [[nodiscard]] std::string object(const Frame& frame) const {
    std::vector<std::string> vcpus;
    for (const Row& row : frame.vcpus) {
      vcpus.push_back(object(row, records_));
    }
    return fmt::format(R"({{"time_ns": {}, "elapsed_ns": {}, "all": {}, "vcpus": [{}]}})",
                       frame.end.count(), frame.length.count(), object(frame.all(), false),
                       fmt::join(vcpus, ", "));
  }

  std::string opening_;
  bool records_;
  bool is_first_ = true;
};

class CsvView : public View {
 public:
  explicit CsvView(const ViewSettings& settings)
      : records_(settings.records), simulated_(settings.simulated) {}

  std::string frame(const Frame& frame) override { return heading() + lines("interval", frame); }

  std::string finish(const std::optional<Frame>& average) override {
    return heading() + (average ? lines("average", *average) : "");
  }

 private:
  std::string heading() {
    if (!std::exchange(is_first_, false)) {
      return "";
    }
    std::string text = "span,row,time_ns,elapsed_ns";
    for (const Datum& datum : data_of({}, records_)) {
      text += fmt::format(",{}", datum.name);
    }
    return text + ",simulated\n";
  }

  [[nodiscard]] std::string lines(std::string_view span, const Frame& frame) const {
    std::string text;
    const auto add_line = [&](std::string_view kind, const Row& row) {
      text += fmt::format("{},{},{},{}", span, kind, frame.end.count(), frame.length.count());
      for (const Datum& datum : data_of(row, records_)) {
        text += "," + datum.value.value_or("");
      }
      text += fmt::format(",{}\n", simulated_);
    };
    add_line("all", frame.all());
    for (const Row& row : frame.vcpus) {
      add_line("vcpu", row);
    }
    return text;
  }

  bool records_;
  bool simulated_;
  bool is_first_ = true;
};

}  // namespace

std::unique_ptr<View> json_view(const ViewSettings& settings) {
  return std::make_unique<JsonView>(settings);
}

std::unique_ptr<View> csv_view(const ViewSettings& settings) {
  return std::make_unique<CsvView>(settings);
}

}  // namespace pvlab::steal
