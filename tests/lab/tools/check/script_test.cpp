#include "tests/support/script.hpp"

#include <gmock/gmock.h>

#include "sample_locks.hpp"

namespace pvlab::check {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Script, TheSecondComerIsPendingAndTheThirdQueues) {
  Script script({.cpus = 3});
  auto& lock = script.lock<Qspinlock<P>>();
  const auto word = [&] { return std::bit_cast<u32>(lock); };

  EXPECT_EQ(script.run(0, [&] { lock.lock(); }), Stop::idle);
  EXPECT_EQ(script.run(1, [&] { lock.lock(); }), Stop::spinning);
  EXPECT_EQ(word(), queued::locked | queued::pending);

  script.begin(2, [&] { lock.lock(); });
  EXPECT_EQ(script.run_until(2, Event::lock_slowpath), Stop::running);
  EXPECT_EQ(word() & queued::tail_mask, 0);
  EXPECT_EQ(script.run(2), Stop::spinning);
  EXPECT_EQ(word() & queued::tail_mask, queued::encode_tail(CpuId{2}, 0));

  script.run(0, [&] { lock.unlock(); });
  EXPECT_EQ(script.run(2), Stop::spinning);
  EXPECT_EQ(script.run(1), Stop::idle);
  EXPECT_EQ(script.count(1, Event::lock_pending), 1);
}

TEST(Script, AnInterruptedWaiterUsesItsSecondNode) {
  Script script({.cpus = 5});
  auto& outer = script.lock<Qspinlock<P>>(0);
  auto& inner = script.lock<Qspinlock<P>>(1);
  for (const u32 cpu : {0, 1, 4}) {
    script.run(cpu, [&] { outer.lock(); });
  }
  for (const u32 cpu : {2, 3}) {
    script.run(cpu, [&] { inner.lock(); });
  }
  script.interrupt(4, [&] { inner.lock(); });
  EXPECT_EQ(script.run(4), Stop::spinning);
  EXPECT_EQ(script.count(4, Event::lock_use_node2), 1);
  EXPECT_EQ(script.inspect(
                [] { return P::per_cpu<queued::CpuNodes<queued::PlainNode>>(CpuId{4}).depth; }),
            2);
}

TEST(Script, AWaiterHaltsWhenItsBudgetEndsAndAKickWakesIt) {
  Script script({.cpus = 2});
  auto& lock = script.lock<Sleeper>();
  script.run(0, [&] { lock.lock(); });
  EXPECT_EQ(script.run(1, [&] { lock.lock(); }), Stop::spinning);
  script.time_out(1);
  EXPECT_EQ(script.run(1), Stop::halted);
  script.run(0, [&] { lock.unlock(); });
  EXPECT_EQ(script.run(1), Stop::idle);
}

TEST(Script, DeadlinesHintsAndDrawsFollowTheScript) {
  Script script({.cpus = 2});
  const u32& never_set = *script.inspect([] { return &P::per_vm<u32>(); });
  u64 drawn = 0;
  bool seemed_preempted = false;
  script.run(0, [&] {
    P::spin_until({.deadline = P::now() + Ticks{1000}}, is_set, watch(never_set, Order::relaxed));
    drawn = P::random();
    seemed_preempted = P::is_preempted(CpuId{1});
  });
  script.advance_clock(999);
  EXPECT_EQ(script.run(0), Stop::spinning);
  script.advance_clock(1);
  script.set_next_random(0, 42);
  script.set_preempted(1, true);
  EXPECT_EQ(script.run(0), Stop::idle);
  EXPECT_EQ(drawn, 42);
  EXPECT_TRUE(seemed_preempted);
}

TEST(Script, ARaceThrowsWithTheSchedule) {
  Script script({.cpus = 2});
  const auto write = [] { P::write(P::per_vm<u32>(), 1); };
  script.run(0, write);
  EXPECT_THAT([&] { script.run(1, write); },
              ThrowsMessage<std::runtime_error>(HasSubstr("nothing orders CPU 1's")));
}

TEST(Script, FencesOrderWhatRelaxedAccessesCarry) {
  Script script({.cpus = 2});
  u64 seen = 0;
  script.run(0, [] {
    P::write(P::per_vm<u64>(), 7);
    P::fence();
    P::store(P::per_vm<u8>(), 1, Order::relaxed);
  });
  script.run(1, [&] {
    await<P>(P::per_vm<u8>(), Order::relaxed, is_set);
    P::fence();
    seen = P::read(P::per_vm<u64>());
  });
  EXPECT_EQ(seen, 7);
}

TEST(Script, RefusesWhatCannotHappen) {
  Script script({.cpus = 2});
  auto& lock = script.lock<Tas<P>>();
  script.run(0, [&] { lock.lock(); });
  script.run(1, [&] { lock.lock(); });
  EXPECT_THROW(script.run(2), std::runtime_error);
  EXPECT_THROW(script.time_out(1), std::runtime_error);
  EXPECT_THROW(script.begin(1, [] {}), std::runtime_error);
}

}  // namespace
}  // namespace pvlab::check
