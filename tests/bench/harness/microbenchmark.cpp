#include "microbenchmark.hpp"

#include <optional>

namespace pvlab::bench {
namespace {

class Collector : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    nanoseconds = runs.at(0).GetAdjustedCPUTime();
  }

  std::optional<double> nanoseconds;
};

}  // namespace

std::function<double()> microbenchmark(void (*body)(benchmark::State&)) {
  return [body] {
    constexpr double seconds = 0.01;
    benchmark::RegisterBenchmark("body", body)->MinTime(seconds)->Unit(benchmark::kNanosecond);
    Collector collector;
    benchmark::RunSpecifiedBenchmarks(&collector);
    benchmark::ClearRegisteredBenchmarks();
    return collector.nanoseconds.value();
  };
}

}  // namespace pvlab::bench
