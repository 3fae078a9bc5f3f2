// The reader-writer lock's rules, over each inner lock.
#include "locks/qrwlock.hpp"

#include "scripted_lock.hpp"

namespace pvlab::test {
namespace {

using testing::ElementsAre;

constexpr u32 writer = 0xff;
constexpr u32 writer_waiting = 0x100;
constexpr u32 reader = 0x200;

class QrwlockOver : public testing::TestWithParam<QrwlockSettings::Inner>,
                    public ScriptedLock<Qrwlock<CheckPlatform>> {
 protected:
  QrwlockOver() : ScriptedLock({.cpus = 5}) { settings().inner = GetParam(); }

  Job reading(u32 cpu) {
    return [this, cpu] {
      subject.lock_shared();
      served.push_back(cpu);
    };
  }
  Stop read(u32 cpu) { return run(cpu, reading(cpu)); }
  void end_read(u32 cpu) {
    run(cpu, [&] { subject.unlock_shared(); });
    settle();
  }
  bool tries_to_read() {
    return inspect([&] { return subject.try_lock_shared(); });
  }
  bool tries_to_write() {
    return inspect([&] { return subject.try_lock(); });
  }
};

INSTANTIATE_TEST_SUITE_P(Inner, QrwlockOver,
                         testing::Values(QrwlockSettings::queued_inner,
                                         QrwlockSettings::ticket_inner),
                         [](const auto& test) { return test.index == 0 ? "queued" : "ticket"; });

TEST_P(QrwlockOver, ReadersShareAndKeepWritersOut) {
  EXPECT_EQ(read(0), Stop::idle);
  EXPECT_EQ(read(1), Stop::idle);
  EXPECT_TRUE(tries_to_read());
  EXPECT_FALSE(tries_to_write());
  EXPECT_EQ(word(), 3 * reader);
  EXPECT_EQ(word(1), 0U);
}

TEST_P(QrwlockOver, WaitersLineUpOnTheChosenInnerLock) {
  arrive(0);
  arrive(1);
  read(2);
  EXPECT_EQ(word(), writer | writer_waiting);
  EXPECT_EQ(word(1), GetParam() == QrwlockSettings::ticket_inner ? 0x20000U : 0x101U);
}

TEST_P(QrwlockOver, LaterReadersDoNotStarveAWriter) {
  read(0);
  EXPECT_EQ(arrive(1), Stop::spinning);
  EXPECT_EQ(read(2), Stop::spinning);
  EXPECT_FALSE(tries_to_read());
  EXPECT_EQ(word(), reader | writer_waiting);
  end_read(0);
  EXPECT_THAT(served, ElementsAre(0, 1));
  // The writer has dropped the inner lock, and the reader behind it has counted itself.
  EXPECT_EQ(word(), reader | writer);
  hand_over();
  EXPECT_THAT(served, ElementsAre(0, 1, 2));
}

TEST_P(QrwlockOver, QueuedReadersEnterTogetherUpToTheNextWriter) {
  arrive(0);
  read(1);
  read(2);
  arrive(3);
  read(4);
  hand_over();
  EXPECT_THAT(served, ElementsAre(0, 1, 2));
  EXPECT_EQ(word(), 2 * reader | writer_waiting);
  end_read(1);
  end_read(2);
  hand_over();
  EXPECT_THAT(served, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_EQ(total(Event::rwlock_read_slowpath), 3U);
  EXPECT_EQ(total(Event::rwlock_write_slowpath), 1U);
}

TEST_P(QrwlockOver, AReaderInAnInterruptPassesAWaitingWriter) {
  read(0);
  arrive(1);
  interrupt(0, reading(0));
  EXPECT_EQ(run(0), Stop::idle);
  EXPECT_EQ(word(), 2 * reader | writer_waiting);
  EXPECT_EQ(count(0, Event::rwlock_read_in_interrupt), 1U);
}

TEST_P(QrwlockOver, AReaderInAnInterruptWaitsForTheActiveWriterAlone) {
  arrive(0);
  arrive(1);
  interrupt(2, reading(2));
  EXPECT_EQ(run(2), Stop::spinning);
  hand_over();
  EXPECT_THAT(served, ElementsAre(0, 2));
  end_read(2);
  EXPECT_THAT(served, ElementsAre(0, 2, 1));
}

TEST_P(QrwlockOver, AReadersTryThatLosesToAWriterLeavesNoTrace) {
  bool got = true;
  begin(0, [&] { got = subject.try_lock_shared(); });
  while (schedule().find("load") == std::string::npos && step(0) == Stop::running) {
  }
  EXPECT_EQ(arrive(1), Stop::idle);
  run_until(0, [&] { return word() != writer; });
  EXPECT_EQ(word(), reader | writer);
  run(0);
  EXPECT_FALSE(got);
  EXPECT_EQ(word(), writer);
}

TEST_P(QrwlockOver, AWriterWhoFindsItFreeAtTheHeadSetsNoWaitingBit) {
  arrive(0);
  begin(1, taking(1));
  run_until(1, Event::rwlock_write_slowpath);
  release(0);
  EXPECT_EQ(run_until(1, [&] { return (word() & writer_waiting) != 0; }), Stop::idle);
  EXPECT_EQ(word(), writer);
}

}  // namespace
}  // namespace pvlab::test
