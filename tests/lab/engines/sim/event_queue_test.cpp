// The event queue against the plainest one: a time for each pCPU, searched from end to end.
#include "lab/engines/sim/event_queue.hpp"

#include <gtest/gtest.h>

#include "locks/random.hpp"

namespace pvlab::sim {
namespace {

// Few delays, so that ties are common. Most runs soon have all but a few pCPUs parked.
void compare_with_plain_queue(u32 pcpus, u64 seed) {
  constexpr std::array<SimTime, 8> delays{0ns, 0ns, 10ns, 20ns, 300ns, 3990ns, 4us, 50us};
  EventQueue queue(pcpus);
  std::vector<SimTime> due(pcpus);
  Random random(seed);
  const u64 parking_percent = random.below(100);
  for (u32 event = 0; event < 3000; ++event) {
    const auto first = std::ranges::min_element(due);
    const SimTime now = *first;
    const PcpuId running{static_cast<u32>(first - due.begin())};
    ASSERT_EQ(queue.first_time(), now) << "event " << event;
    ASSERT_EQ(queue.take_first(), running) << "event " << event;
    *first = SimTime::max();

    const auto later = [&] { return now + delays.at(random.below(delays.size())); };
    for (u64 wakes = random.below(3); wakes > 0; --wakes) {
      if (const PcpuId other{static_cast<u32>(random.below(pcpus))}; other != running) {
        const SimTime time = later();
        due[number(other)] = std::min(due[number(other)], time);
        queue.bring_forward(other, time);
      }
    }
    if (random.below(2) == 0) {
      ASSERT_EQ(std::min(queue.first_time_of_others(), far_future),
                std::min(std::ranges::min(due), far_future))
          << "event " << event;
    }
    const SimTime end_of_slice = now - now % 1ms + 1ms;
    *first = random.below(100) < parking_percent ? end_of_slice : later();
    queue.set(running, *first);
  }
}

TEST(EventQueue, GivesEventsInOrderOfTimeAndThenOfId) {
  for (const u32 pcpus : {1, 2, 3, 5, 8, 37}) {
    for (u64 seed = 0; seed < 8; ++seed) {
      SCOPED_TRACE(testing::Message() << pcpus << " pCPUs, seed " << seed);
      compare_with_plain_queue(pcpus, seed);
    }
  }
}

TEST(Divider, AgreesWithADivisionAroundEveryLimit) {
  constexpr i64 limit = i64{1} << 32U;
  for (const i64 divisor : {i64{1}, i64{2}, i64{55}, i64{1024}, limit - 1, limit, limit + 1}) {
    const Divider divider(SimTime{divisor});
    for (const i64 middle : {i64{0}, divisor, limit / divisor * divisor, limit, limit << 20U}) {
      for (i64 time = middle - 2; time <= middle + 2; ++time) {
        EXPECT_EQ(divider.divide(SimTime{time}), time / divisor) << time << " / " << divisor;
      }
    }
  }
}

}  // namespace
}  // namespace pvlab::sim
