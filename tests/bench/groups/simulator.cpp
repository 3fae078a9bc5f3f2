// The simulator's own speed and memory. Times are this thread's CPU time, with the set-up included.
#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstdlib>

#include "lab/engines/sim/event_queue.hpp"
#include "lab/options/resolve.hpp"
#include "locks/random.hpp"
#include "tests/bench/harness/command.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"
#include "vmm/support/host_clock.hpp"

namespace pvlab::bench::simulator_group {
namespace {

constexpr std::size_t rounds = 3;
constexpr u32 usual_cpus = 142;
constexpr const char* large_machine = "e7-8895:cores-per-socket=128";

struct Cost {
  double milliseconds = 0;
  double ns_per_event = 0;
  double events_per_us = 0;
  double ns_per_acquisition = 0;
};

Cost cost_since(Nanos start, u64 events, u64 acquisitions) {
  const auto spent = static_cast<double>((read_clock(CLOCK_THREAD_CPUTIME_ID) - start).count());
  return {spent / 1e6, spent / static_cast<double>(events),
          static_cast<double>(events) * 1e3 / spent,
          spent / static_cast<double>(std::max<u64>(acquisitions, 1))};
}

// Fibres that do nothing but sleep for a random time, on the simulator's own queue.
Cost bare_loop() {
  using boost::context::fiber;
  constexpr u64 events = 2'000'000;
  sim::EventQueue queue(usual_cpus);
  SimTime now{};
  Random random(1);
  IdVector<PcpuId, fiber> fibres;
  for (const PcpuId id : IdRange<PcpuId>(usual_cpus)) {
    fibres.push_back(fiber([&, id](fiber&& loop) -> fiber {
      for (;;) {
        queue.set(id, now + SimTime{1 + random.below(10'000)});
        loop = std::move(loop).resume();
      }
    }));
  }
  const Nanos start = read_clock(CLOCK_THREAD_CPUTIME_ID);
  for (u64 event = 0; event < events; ++event) {
    now = queue.first_time();
    fiber& next = fibres[queue.take_first()];
    next = std::move(next).resume();
  }
  return cost_since(start, events, 0);
}

std::function<Cost()> simulation(std::map<std::string, std::string> options) {
  options.insert({{"machine", "e7-8895"},
                  {"lock", "mcs"},
                  {"vcpus", std::to_string(usual_cpus)},
                  {"warm-up", "0"},
                  {"duration", "100ms"}});
  return [config = resolve({options}, allowed_cpus()).config] {
    const Nanos start = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const RunResult result = run_expecting(RunStatus::ok, config);
    return cost_since(start, result.model.value().events, result.total.acquisitions);
  };
}

Comparisons event_rates() {
  const std::array names{"mcs", "qspinlock", "ticket", "tas", "tas, 3 VMs of 80 on 80"};
  const auto costs =
      interleave<Cost>(rounds, {simulation({}), simulation({{"lock", "qspinlock"}}),
                                simulation({{"lock", "ticket"}, {"duration", "30ms"}}),
                                simulation({{"lock", "tas"}, {"duration", "50ms"}}),
                                simulation({{"machine", "skylake"},
                                            {"lock", "tas"},
                                            {"vms", "3"},
                                            {"vcpus", "80"},
                                            {"duration", "50ms"}}),
                                bare_loop});
  Comparisons rows;
  for (std::size_t i = 0; i < names.size(); ++i) {
    rows.push_back({std::string("events: ") + names.at(i), "/us",
                    samples_of(costs[i], &Cost::events_per_us), "bare fibres and queue",
                    samples_of(costs.back(), &Cost::events_per_us), at_least(1.0 / 3)});
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    rows.push_back({std::string("acquisition: ") + names.at(i), "ns",
                    samples_of(costs[i], &Cost::ns_per_acquisition), "one bare event",
                    samples_of(costs.back(), &Cost::ns_per_event)});
  }
  return rows;
}

Comparison compare(const char* figure, const char* unit, double Cost::*member,
                   const std::function<Cost()>& measured, const char* peer_name,
                   const std::function<Cost()>& peer, std::optional<Target> target) {
  const auto costs = interleave<Cost>(rounds, {measured, peer});
  return {figure, unit, samples_of(costs[0], member), peer_name, samples_of(costs[1], member),
          target};
}

Comparison memory() {
  const auto lasting = [](const char* duration) {
    return command({PVLAB_PROGRAM, "run", "--machine", "e7-8895", "--lock", "mcs", "--vcpus",
                    std::to_string(usual_cpus), "--duration", duration});
  };
  const auto costs = interleave<CommandCost>(1, {lasting("1s"), lasting("50ms")});
  return {"memory, 1 s simulated",
          "MiB",
          samples_of(costs[0], &CommandCost::peak_mebibytes),
          "50 ms",
          samples_of(costs[1], &CommandCost::peak_mebibytes),
          at_most(1.1)};
}

// Whole commands, since the other program's insides are out of reach. Both simulate the same time,
// which is the same number of acquisitions for as long as the model and the lock are the same.
Comparisons against_other_program() {
  const char* other = std::getenv("PVLAB_BENCH_AGAINST");
  if (other == nullptr || *other == 0) {
    return {
        {.figure = "qspinlock, 1 s simulated", .peer_name = "set PVLAB_BENCH_AGAINST to a pvlab"}};
  }
  const auto row = [&](const char* figure, const std::vector<std::string>& options,
                       std::optional<Target> target) {
    const auto run_by = [&](const char* program) {
      std::vector<std::string> words{program, "run", "--warm-up", "0"};
      words.insert(words.end(), options.begin(), options.end());
      return command(words);
    };
    const auto costs = interleave<CommandCost>(5, {run_by(PVLAB_PROGRAM), run_by(other)});
    return Comparison{figure,
                      "ms",
                      samples_of(costs[0], &CommandCost::milliseconds),
                      "the other program",
                      samples_of(costs[1], &CommandCost::milliseconds),
                      target};
  };
  return {row("qspinlock, 1 s simulated",
              {"--machine", "e7-8895", "--lock", "qspinlock", "--vcpus", std::to_string(usual_cpus),
               "--duration", "1s"},
              at_most(0.6)),
          row("tas, 2 VMs of 32 on 32, 100 ms",
              {"--machine", "skylake", "--lock", "tas", "--vms", "2", "--vcpus", "32", "--pcpus",
               "32", "--duration", "100ms"},
              std::nullopt)};
}

Comparisons measure() {
  Comparisons rows = event_rates();
  const auto large = [](const char* vcpus) {
    return simulation({{"machine", large_machine}, {"vcpus", vcpus}, {"duration", "300ms"}});
  };
  rows.push_back(compare("event, mcs on 1,000 CPUs", "ns", &Cost::ns_per_event, large("1000"),
                         "on 100", large("100"), at_most(2)));
  // The same number of acquisitions, with a hundred times the spins between them.
  rows.push_back(compare(
      "acquisition, 100 us holds", "ns", &Cost::ns_per_acquisition,
      simulation({{"machine", "sg2042"}, {"vcpus", "64"}, {"hold", "100us"}, {"duration", "10s"}}),
      "1 us holds",
      simulation({{"machine", "sg2042"}, {"vcpus", "64"}, {"hold", "1us"}, {"duration", "140ms"}}),
      at_most(1.25)));
  rows.push_back(compare("a run of 1 ms", "ms", &Cost::milliseconds,
                         simulation({{"duration", "1ms"}}), "of 100 ms", simulation({}),
                         std::nullopt));
  rows.push_back(memory());
  std::ranges::copy(against_other_program(), std::back_inserter(rows));
  return rows;
}

const Registration registration("simulator", "The simulator's speed, scaling and memory", measure);

}  // namespace
}  // namespace pvlab::bench::simulator_group
