#include "locks/preemptable_ticket.hpp"

#include "scripted_lock.hpp"

namespace pvlab::test {
namespace {

using testing::ElementsAre;

struct TicketScene : ScriptedLock<PreemptableTicket<CheckPlatform>> {
  TicketScene() : ScriptedLock({.cpus = 4}) {}

  // As if the lock had been taken and released so many times more.
  void skip(u32 acquisitions) {
    inspect([&] {
      for (u16& half : reinterpret_cast<LockWord&>(subject).halves) {
        CheckPlatform::fetch_add(half, static_cast<u16>(acquisitions), Order::relaxed);
      }
    });
  }
};

TEST(PreemptableTicket, ServesInOrderWhereverItsCountersWrap) {
  for (const u32 earlier : {0, 32766, 65532, 65533, 65534, 65535}) {
    TicketScene scene;
    scene.skip(earlier);
    for (const u32 cpu : {3, 2, 1, 0}) {
      scene.arrive(cpu);
    }
    EXPECT_THAT(scene.drain(), ElementsAre(3, 2, 1, 0)) << earlier;
    const u32 issued = (earlier + 4) % 65536;
    EXPECT_EQ(scene.word(), issued << 16U | issued) << earlier;
  }
}

TEST(PreemptableTicket, ATimeOutDoesNotPassTheHolder) {
  TicketScene scene;
  scene.arrive(0);
  scene.arrive(1);
  scene.time_out(1);
  EXPECT_EQ(scene.run(1), Stop::spinning);
  EXPECT_EQ(scene.count(1, Event::ticket_out_of_turn), 1U);
  EXPECT_THAT(scene.drain(), ElementsAre(0, 1));
}

TEST(PreemptableTicket, AWaiterPassesAPreemptedOneWhoThenNeedsNoTurn) {
  for (const u32 acquisitions_meanwhile : {1, 40000}) {
    TicketScene scene;
    for (const u32 cpu : {0, 1, 2}) {
      scene.arrive(cpu);
    }
    scene.release(0);
    EXPECT_EQ(scene.run(2), Stop::spinning);
    scene.time_out(2);
    EXPECT_EQ(scene.run(2), Stop::idle);
    scene.release(2);
    scene.skip(acquisitions_meanwhile);
    EXPECT_EQ(scene.run(1), Stop::idle);
    EXPECT_EQ(scene.count(1, Event::ticket_overtaken), 1U);
    EXPECT_THAT(scene.drain(), ElementsAre(0, 2, 1));
    EXPECT_TRUE(scene.inspect([&] { return scene.subject.try_lock(); }));
  }
}

TEST(PreemptableTicket, TryLockDoesNotPassAWaiter) {
  TicketScene scene;
  scene.arrive(0);
  scene.arrive(1);
  scene.release(0);
  EXPECT_FALSE(scene.inspect([&] { return scene.subject.try_lock(); }));
}

}  // namespace
}  // namespace pvlab::test
