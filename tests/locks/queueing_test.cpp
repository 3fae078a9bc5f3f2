// The paths that waiters take through each lock, and the order in which they come out.
#include <gmock/gmock.h>

#include <mutex>
#include <vector>

#include "locks/all.hpp"
#include "observed_platform.hpp"

namespace pvlab::test {
namespace {

using Observed = ObservedPlatform;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

class Queueing : public testing::Test {
 protected:
  void SetUp() override { Observed::reset(); }

  // Starts a thread, and returns once it waits.
  template <class Body>
  void start_waiter(Body body) {
    const u32 before = Observed::waiting_threads;
    threads_.emplace_back(body);
    Observed::until_waiting(before + 1);
  }

  void join_all() { threads_.clear(); }

  // Four waiters arrive one by one at a held lock.
  template <class L>
  std::vector<int> order_of_service(L& lock) {
    std::vector<int> order;
    lock.lock();
    for (int id = 0; id < 4; ++id) {
      start_waiter([&, id] {
        const std::lock_guard guard(lock);
        order.push_back(id);
      });
    }
    EXPECT_TRUE(order.empty());
    lock.unlock();
    join_all();
    EXPECT_TRUE(lock.try_lock());
    lock.unlock();
    return order;
  }

  template <class L>
  void expect_one_pending_and_three_queued() {
    L::boot();
    L lock;
    EXPECT_THAT(order_of_service(lock), ElementsAre(0, 1, 2, 3));
    EXPECT_EQ(Observed::counted(Event::lock_pending), 1U);
    EXPECT_EQ(Observed::counted(Event::lock_slowpath), 3U);
    EXPECT_EQ(Observed::head_marks, 3U);
    EXPECT_EQ(std::bit_cast<u32>(lock), 0U);
  }

 private:
  std::vector<std::jthread> threads_;
};

TEST_F(Queueing, TicketServesInOrderWhereverItsCountersWrap) {
  for (const u32 earlier : {0, 65531, 65532, 65533, 65534, 65535, 65536}) {
    Ticket<Observed> lock;
    for (u32 i = 0; i < earlier; ++i) {
      lock.lock();
      lock.unlock();
    }
    EXPECT_THAT(order_of_service(lock), ElementsAre(0, 1, 2, 3)) << earlier;
    const u32 issued = (earlier + 6) % 65536;
    EXPECT_EQ(std::bit_cast<u32>(lock), issued << 16U | issued) << earlier;
  }
}

TEST_F(Queueing, OnlyTheNextTicketIsTheHead) {
  Ticket<Observed> lock;
  lock.lock();
  for (int i = 0; i < 3; ++i) {
    start_waiter([&] { const std::lock_guard guard(lock); });
  }
  EXPECT_EQ(Observed::head_marks, 1U);
  lock.unlock();
  join_all();
}

TEST_F(Queueing, McsServesInOrder) {
  Mcs<Observed> lock;
  EXPECT_THAT(order_of_service(lock), ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(Observed::head_marks, 4U);
}

TEST_F(Queueing, QspinlockServesThePendingWaiterAndThenItsQueue) {
  expect_one_pending_and_three_queued<Qspinlock<Observed>>();
}

TEST_F(Queueing, VirtSpinlockIsQspinlockWithoutAHypervisor) {
  expect_one_pending_and_three_queued<VirtSpinlock<Observed>>();
}

TEST_F(Queueing, VirtSpinlockHasNoQueueUnderAHypervisor) {
  Observed::hypervisor = true;
  VirtSpinlock<Observed>::boot();
  VirtSpinlock<Observed> lock;
  EXPECT_THAT(order_of_service(lock), UnorderedElementsAre(0, 1, 2, 3));
  EXPECT_EQ(Observed::counted(Event::lock_pending) + Observed::counted(Event::lock_slowpath), 0U);
  EXPECT_EQ(Observed::head_marks, 0U);
}

TEST_F(Queueing, QspinlockWordHasLinuxsLayout) {
  Qspinlock<Observed> lock;
  const auto word = [&] {
    return Observed::load(*reinterpret_cast<const u32*>(&lock), Order::relaxed);
  };
  lock.lock();
  EXPECT_EQ(word(), 1U);
  start_waiter([&] { const std::lock_guard guard(lock); });
  EXPECT_EQ(word(), 0x101U);
  CpuId last{};
  start_waiter([&] {
    last = Observed::cpu();
    const std::lock_guard guard(lock);
  });
  EXPECT_EQ(word(), (number(last) + 1) << 18U | 0x101U);
  lock.unlock();
  join_all();
  EXPECT_EQ(word(), 0U);
}

TEST_F(Queueing, QspinlockNestsFourNodesDeepAndThenDoesWithout) {
  std::array<Qspinlock<Observed>, 5> locks;
  for (Qspinlock<Observed>& lock : locks) {
    lock.lock();
    start_waiter([&] { const std::lock_guard guard(lock); });  // takes the pending bit
  }
  std::vector<std::size_t> taken;
  std::function<void(std::size_t)> take = [&](std::size_t depth) {
    if (depth + 1 < locks.size()) {
      Observed::interrupt = [&, depth] { take(depth + 1); };
    }
    const std::lock_guard guard(locks.at(depth));
    taken.push_back(depth);
  };
  start_waiter([&] { take(0); });
  for (Qspinlock<Observed>& lock : locks) {
    lock.unlock();
  }
  join_all();

  EXPECT_THAT(taken, ElementsAre(4, 3, 2, 1, 0));
  EXPECT_EQ(Observed::counted(Event::lock_slowpath), 5U);
  for (const Event event :
       {Event::lock_use_node2, Event::lock_use_node3, Event::lock_use_node4, Event::lock_no_node}) {
    EXPECT_EQ(Observed::counted(event), 1U);
  }
}

}  // namespace
}  // namespace pvlab::test
