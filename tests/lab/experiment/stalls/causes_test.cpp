// Histories written by hand, in which the cause of vCPU 0's wait is known.
#include "lab/experiment/stalls/causes.hpp"

#include <gmock/gmock.h>

#include "lab/experiment/stalls/excerpt.hpp"
#include "lab/experiment/stalls/order.hpp"

namespace pvlab {
namespace {

using testing::ElementsAre;
using enum CauseKind;

auto cause(CauseKind kind, Nanos time, std::optional<u32> vcpu = std::nullopt) {
  return testing::FieldsAre(kind, time, vcpu ? std::optional(CpuId{*vcpu}) : std::nullopt,
                            testing::_);
}

// Times are in microseconds, and the run ends at 10,000.
class Causes : public testing::Test {
 protected:
  static constexpr i64 unreached = -1;

  static Instant at(i64 time) { return time == unreached ? never : Instant{time * 1us}; }

  void use(u32 vcpu, i64 requested, i64 acquired, i64 released, u32 ordinal = 0, u32 lock = 0) {
    history_.uses.push_back(
        {at(requested), at(acquired), at(released), VcpuId{vcpu}, Context::task, lock, ordinal});
  }

  void spell(u32 vcpu, VcpuState state, i64 start, i64 end, Activity activity = Activity::waiting) {
    history_.spells.push_back(
        {.time = {at(start), at(end)}, .vcpu = VcpuId{vcpu}, .state = state, .activity = activity});
  }

  Stall stall(u32 vcpus) {
    put_in_order(history_);
    scene_ = {{1, vcpus}, {at(0), at(10'000)}, history_.uses.front()};
    return explain(scene_, history_);
  }

  StallTimeline timeline(u32 vcpus) {
    const Stall worst = stall(vcpus);
    return excerpt(scene_, history_, worst);
  }

 private:
  History history_;
  Scene scene_;
};

TEST_F(Causes, APreemptedHolder) {
  use(0, 100, 2110, 2111);
  use(1, 90, 91, 2110);
  spell(1, VcpuState::suspended, 95, 2100, Activity::holding);
  EXPECT_THAT(stall(2).causes,
              ElementsAre(cause(holder_preempted, 2000us, 1), cause(long_hold, 10us, 1)));
}

TEST_F(Causes, AHolderPreemptedBeforeItReadItsClock) {
  use(0, 100, 2100, 2101);
  use(1, 90, 2100, 2100);
  spell(1, VcpuState::runnable, 95, 2100, Activity::holding);
  EXPECT_THAT(stall(2).causes, ElementsAre(cause(holder_preempted, 2000us, 1)));
}

TEST_F(Causes, AHolderPreemptedInUnlock) {
  use(0, 100, 2100, 2101);
  spell(1, VcpuState::runnable, 95, 2100, Activity::releasing);
  EXPECT_THAT(stall(2).causes, ElementsAre(cause(holder_preempted, 2000us, 1)));
}

TEST_F(Causes, ThePreemptedHolderOfAnotherLockIsNotToBlame) {
  use(0, 100, 2100, 2101, 0, 7);
  spell(1, VcpuState::runnable, 95, 2100, Activity::holding);
  EXPECT_THAT(stall(3).causes, ElementsAre(cause(unknown, 2000us)));
}

TEST_F(Causes, OfTwoPreemptedWaitersOnlyTheNextInLine) {
  use(0, 100, 3002, 3003);
  use(1, 200, 5001, 5002);
  spell(1, VcpuState::runnable, 201, 5000);
  use(2, 90, 3001, 3002);
  spell(2, VcpuState::runnable, 91, 3001);
  EXPECT_THAT(stall(3).causes, ElementsAre(cause(next_preempted, 2801us, 2), cause(unknown, 100us),
                                           cause(queue, 1us)));
}

TEST_F(Causes, TheNextInLineSleeps) {
  use(0, 100, 1000, 1001);
  use(1, 90, 1000, 1000);
  spell(1, VcpuState::halted, 95, 1000);
  EXPECT_THAT(stall(2).causes, ElementsAre(cause(next_halted, 900us, 1)));
}

TEST_F(Causes, APreemptedWaiterStallsNobodyWhileOthersGetTheLock) {
  use(0, 100, 3002, 3003);
  use(1, 90, 3001, 3002);
  spell(1, VcpuState::runnable, 91, 3000);
  use(2, 101, 101, 102, 10);
  use(2, 2999, 2999, 3000, 509);
  const Stall found = stall(3);
  EXPECT_THAT(found.causes.front(), cause(passed_over, 2899us));
  EXPECT_EQ(found.passed_over, 500);
}

TEST_F(Causes, AWaiterThatRanInVainWasNotStoppedByItsEarlierAbsence) {
  use(0, 100, unreached, unreached);
  use(1, 90, unreached, unreached);
  spell(1, VcpuState::runnable, 100, 3000);
  spell(1, VcpuState::running, 3000, 9000);
  spell(1, VcpuState::runnable, 9000, 10'000);
  const Stall found = stall(2);
  EXPECT_THAT(found.causes,
              ElementsAre(cause(lock_idle, 8900us), cause(next_preempted, 1000us, 1)));
  EXPECT_FALSE(found.finished);
  EXPECT_EQ(found.wait, 9900us);
}

TEST_F(Causes, ItsOwnAbsence) {
  use(0, 100, 3100, 3101);
  spell(0, VcpuState::runnable, 100, 3100);
  EXPECT_THAT(stall(2).causes, ElementsAre(cause(self_preempted, 3000us)));
}

TEST_F(Causes, WithoutEvidenceTheCauseIsUnknown) {
  use(0, 100, 3100, 3101);
  EXPECT_THAT(stall(2).causes, ElementsAre(cause(unknown, 3000us)));
}

TEST_F(Causes, TheTimelineIsBoundedAndKeepsWhoeverIsBlamed) {
  use(0, 1000, 9000, 9001);
  spell(50, VcpuState::suspended, 1000, 9000, Activity::holding);
  for (i64 start = 1000; start < 9000; start += 100) {
    spell(1, VcpuState::halted, start, start + (start == 5000 ? 90 : 10));
  }
  const StallTimeline found = timeline(64);
  ASSERT_EQ(found.rows.size(), 8);
  EXPECT_EQ(found.omitted_vcpus, 56);
  EXPECT_EQ(found.rows.back().vcpu, CpuId{50});
  EXPECT_EQ(found.omitted_stretches, 80 - 16);
  EXPECT_THAT(found.rows[1].scheduling,
              testing::Contains(testing::FieldsAre(StallTimeline::State::halted, 5000us, 5090us)));
}

}  // namespace
}  // namespace pvlab
