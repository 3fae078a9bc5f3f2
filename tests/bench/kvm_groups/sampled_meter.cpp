// The guest under the sampled meter, against threads that only lock and unlock.
#include <fmt/core.h>

#include <atomic>
#include <future>
#include <thread>

#include "guest/workloads/workload.hpp"
#include "locks/native_platform.hpp"
#include "locks/qspinlock.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"

namespace pvlab::bench::sampled_meter_group {
namespace {

constexpr std::size_t rounds = 21;
constexpr Nanos length = 100ms;

// The lock is behind the same two calls as in the guest.
double bare_rate(const std::vector<HostCpu>& cpus) {
  Isolated<Qspinlock<NativePlatform>> lock;
  Isolated<std::atomic<bool>> stop;
  std::atomic<std::size_t> ready = 0;
  std::vector<std::future<u64>> counts;
  for (const HostCpu cpu : cpus) {
    counts.push_back(std::async(std::launch::async, [&, cpu] {
      run_only_on(std::array{cpu});
      for (++ready; ready <= cpus.size();) {
        cpu_relax();
      }
      u64 count = 0;
      for (; !stop.value.load(std::memory_order_relaxed); ++count) {
        guest::acquire(lock.value);
        guest::release(lock.value);
      }
      return count;
    }));
  }
  while (ready < cpus.size()) {
    std::this_thread::sleep_for(1ms);
  }
  const auto start = std::chrono::steady_clock::now();
  ++ready;
  std::this_thread::sleep_for(length);
  stop.value = true;
  const Nanos elapsed = std::chrono::steady_clock::now() - start;
  u64 total = 0;
  for (std::future<u64>& count : counts) {
    total += count.get();
  }
  return static_cast<double>(total) / (1e6 * in_seconds(elapsed));
}

std::function<double()> guest_rate(Config config, MeterKind meter) {
  config.meter = meter;
  return [config] {
    const RunResult result = run_expecting(RunStatus::ok, config);
    return static_cast<double>(result.total.acquisitions) / (1e6 * in_seconds(result.elapsed));
  };
}

Comparisons measure() {
  Comparisons rows;
  for (const u32 vcpus : {1, 2}) {
    Config config = built_in_config("qspinlock", vcpus);
    config.hold = config.think = 0ns;
    config.duration = length;
    const std::vector<Samples> rates = interleave<double>(
        rounds, {[&] { return bare_rate(config.cpus); }, guest_rate(config, MeterKind::sampled),
                 guest_rate(config, MeterKind::full)});
    const std::string name = fmt::format("qspinlock, {} CPU{}", vcpus, vcpus == 1 ? "" : "s");
    rows.push_back(
        {"sampled meter, " + name, "per us", rates[1], "bare loop", rates[0], at_least(0.7)});
    rows.push_back({"full meter, " + name, "per us", rates[2], "bare loop", rates[0]});
  }
  return rows;
}

const Registration registration("sampled", "The sampled meter against a bare loop", measure);

}  // namespace
}  // namespace pvlab::bench::sampled_meter_group
