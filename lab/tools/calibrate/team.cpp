#include "team.hpp"

#include <future>
#include <thread>

namespace pvlab::calibration {
namespace {

constexpr u32 fewest_rounds = 5;
constexpr u32 most_rounds = 201;
constexpr Nanos patience = 50ms;
constexpr u32 spins_before_yielding = 50'000;

}  // namespace

Duration length_of(Ticks span) {
  return Duration{1s} * static_cast<double>(span.count) / static_cast<double>(host_tick_hertz());
}

Duration median(Timings timings) {
  const auto middle = timings.begin() + std::ssize(timings) / 2;
  std::nth_element(timings.begin(), middle, timings.end());
  return *middle;
}

Team::Team(std::size_t size) : size_(size), started_(read_clock(CLOCK_MONOTONIC)) {}

void Team::run(const CpuGroup& cpus, const std::function<void(Team&, std::size_t)>& body) {
  host_tick_hertz();  // its first call sleeps
  Team team(cpus.size());
  // Nobody starts until all are in place, or a member that failed would be awaited for ever.
  std::vector<std::jthread> members;
  std::promise<bool> all_placed;
  const std::shared_future<bool> may_start = all_placed.get_future();
  try {
    for (std::size_t index = 0; index < cpus.size(); ++index) {
      std::packaged_task<void()> place([&] { run_only_on({&cpus[index], 1}); });
      std::future<void> placed = place.get_future();
      members.emplace_back([&, index, may_start, task = std::move(place)]() mutable {
        task();
        if (may_start.get()) {
          body(team, index);
        }
      });
      placed.get();
    }
  } catch (...) {
    all_placed.set_value(false);
    throw;
  }
  all_placed.set_value(true);
}

template <class LastToCome>
void Team::meet_then(LastToCome act) {
  const u64 meeting = meetings_;
  if (++arrived_ == size_) {
    act();
    arrived_ = 0;
    ++meetings_;
    return;
  }
  for (u32 spins = 0; meetings_ == meeting; ++spins) {
    if (spins < spins_before_yielding) {
      cpu_relax();
    } else {
      std::this_thread::yield();
    }
  }
}

void Team::meet() {
  meet_then([] {});
}

bool Team::another_round() {
  meet_then([&] {
    const bool is_late = read_clock(CLOCK_MONOTONIC) - started_ > patience;
    goes_on_ = rounds_++ < (is_late ? fewest_rounds : most_rounds);
  });
  return goes_on_;
}

}  // namespace pvlab::calibration
