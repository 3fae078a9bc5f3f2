// The steps that qspinlock and CNA share, with the tail exchanged in either way.
#include "locks/qspinlock.hpp"

#include "locks/cna.hpp"
#include "scripted_lock.hpp"

namespace pvlab::test {
namespace {

using P = CheckPlatform;
using queued::locked;
using queued::pending;
using queued::PlainSettings;
using testing::ElementsAre;

constexpr u32 tail_of(u32 cpu, u32 depth = 0) { return queued::encode_tail(CpuId{cpu}, depth); }

template <class L>
class Queued : public testing::Test {};
using QueuedLocks = testing::Types<Qspinlock<P>, Cna<P>>;
TYPED_TEST_SUITE(Queued, QueuedLocks, );

// Stops a CPU that is about to queue after it has read the word for its last try, and so many more
// times.
void stop_after_rereads(check::Script& script, u32 cpu, u32 rereads) {
  const auto reads_word = [&] {
    const std::size_t before = script.schedule().size();
    EXPECT_EQ(script.step(cpu), Stop::running);
    return script.schedule().find("lock0", before) != std::string::npos;
  };
  script.run_until(cpu, Event::lock_slowpath);
  for (u32 reads = 0; reads <= rereads && !testing::Test::HasFailure();) {
    reads += reads_word() ? 1 : 0;
  }
}

TYPED_TEST(Queued, OnlyTheLoopOnTheWholeWordIsSetBackByAnUnlock) {
  for (const auto form : {PlainSettings::half_word, PlainSettings::whole_word}) {
    ScriptedLock<TypeParam> scene({.cpus = 4});
    scene.settings().tail_exchange = form;
    scene.arrive(0);
    scene.arrive(1);
    scene.begin(2, scene.taking(2));
    stop_after_rereads(scene, 2, 1);
    scene.release(0);
    scene.run(2);
    EXPECT_EQ(scene.word(), tail_of(2) | pending);
    EXPECT_EQ(scene.total(Event::lock_tail_retry), form == PlainSettings::whole_word ? 1U : 0U);
    scene.arrive(3);
    EXPECT_THAT(scene.drain(), ElementsAre(0, 1, 2, 3));
    EXPECT_EQ(scene.word(), 0U);
  }
}

TYPED_TEST(Queued, AnArrivalSitsOutAHandoverAndBecomesPending) {
  ScriptedLock<TypeParam> scene({.cpus = 3});
  scene.arrive(0);
  scene.arrive(1);
  scene.release(0);
  EXPECT_EQ(scene.arrive(2), Stop::spinning);
  EXPECT_EQ(scene.word(), pending);
  scene.settle();
  EXPECT_EQ(scene.word(), pending | locked);
  EXPECT_EQ(scene.total(Event::lock_slowpath), 0U);
}

TYPED_TEST(Queued, AnArrivalQueuesOnceItsPendingLoopsRunOut) {
  ScriptedLock<TypeParam> scene({.cpus = 3});
  scene.arrive(0);
  scene.arrive(1);
  scene.release(0);
  scene.arrive(2);
  scene.time_out(2);
  scene.run(2);
  EXPECT_EQ(scene.word(), tail_of(2) | pending);
}

TYPED_TEST(Queued, TheFifthLevelOfNestingHasNoNodeAndLeavesNoTail) {
  check::Script script({.cpus = 3});
  std::array<TypeParam*, 5> locks{};
  for (u32 level = 0; level < locks.size(); ++level) {
    locks.at(level) = &script.lock<TypeParam>(level);
  }
  script.run(0, [&] { std::ranges::for_each(locks, &TypeParam::lock); });

  // CPU 1 takes each pending bit, so that CPU 2 needs a node at every level.
  std::vector<u32> served;
  for (u32 level = 0; level < locks.size(); ++level) {
    for (const u32 cpu : {1, 2}) {
      script.interrupt(cpu, [&, level, cpu] {
        P::restore_interrupts(false);
        locks.at(level)->lock();
        served.push_back(10 * cpu + level);
        locks.at(level)->unlock();
      });
      EXPECT_EQ(script.run(cpu), Stop::spinning);
    }
    EXPECT_EQ(std::bit_cast<u32>(*locks.at(level)),
              (level < 4 ? tail_of(2, level) : 0) | pending | locked);
  }
  EXPECT_EQ(script.count(2, Event::lock_no_node), 1U);

  script.run(0, [&] { std::ranges::for_each(locks, &TypeParam::unlock); });
  script.run(1);
  script.run(2);
  EXPECT_THAT(served, ElementsAre(14, 13, 12, 11, 10, 24, 23, 22, 21, 20));
}

}  // namespace
}  // namespace pvlab::test
