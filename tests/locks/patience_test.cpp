// How long locks pause and spin. The checker's budgets have no size, so these are recorded instead.
#include <gmock/gmock.h>

#include <vector>

#include "locks/native_platform.hpp"
#include "locks/preemptable_ticket.hpp"
#include "locks/qspinlock.hpp"
#include "locks/tas_backoff.hpp"

namespace pvlab::test {
namespace {

using testing::ElementsAre;

struct LosesRaces : NativePlatform {
  static inline u32 losses = 0;
  static inline std::vector<u64> pauses;

  template <class T>
  static bool compare_exchange(T& word, T& expected, Same<T> desired, Order order) {
    return losses-- == 0 && NativePlatform::compare_exchange(word, expected, desired, order);
  }
  static void delay(u64 length) { pauses.push_back(length); }
};

std::vector<u64> pauses_after_losing(u32 races) {
  TasBackoff<LosesRaces> lock;
  LosesRaces::losses = races;
  lock.lock();
  return std::exchange(LosesRaces::pauses, {});
}

TEST(TasBackoff, ThePauseDoublesUpToItsLimitAndStartsAfresh) {
  EXPECT_THAT(pauses_after_losing(0), ElementsAre());
  EXPECT_THAT(pauses_after_losing(9), ElementsAre(1, 2, 4, 8, 16, 32, 64, 64, 64));
  EXPECT_THAT(pauses_after_losing(2), ElementsAre(1, 2));

  auto& settings = LosesRaces::per_vm<TasBackoff<LosesRaces>::Settings>();
  settings = {.first_pause = 3, .max_pause = 10};
  EXPECT_THAT(pauses_after_losing(4), ElementsAre(3, 6, 10, 10));
  settings = {};
}

// Each wait that has a budget finds its word changed to the next of `values`.
struct RecordsBudgets : NativePlatform {
  static inline std::vector<u32> values;
  static inline std::vector<u64> budgets;

  template <class Done, class Word, class... Others>
  static Spun spin_until(SpinLimit limit, Done done, Watch<Word> watched, Watch<Others>... others) {
    if constexpr (std::is_integral_v<Word>) {
      if (limit.spins != SpinLimit::unlimited) {
        *const_cast<Word*>(watched.word) = static_cast<Word>(values.at(budgets.size()));
        budgets.push_back(limit.spins);
      }
    }
    return NativePlatform::spin_until(limit, done, watched, others...);
  }

  template <class L>
  static std::vector<u64> while_taking(L lock, std::vector<u32> changes) {
    values = std::move(changes);
    lock.lock();
    return std::exchange(budgets, {});
  }
};

TEST(PreemptableTicket, TheTimeOutFollowsTheDistanceAndRestartsWithEachRelease) {
  using L = PreemptableTicket<RecordsBudgets>;
  const u64 unit = L::Settings{}.timeout_spins;
  const auto five_ahead = std::bit_cast<L>(u64{5} << 16U);
  EXPECT_THAT(RecordsBudgets::while_taking(five_ahead, {1, 4, 5}),
              ElementsAre(5 * unit, 4 * unit, unit));
}

TEST(Qspinlock, AHandoverToThePendingWaiterIsGivenPendingLoops) {
  const auto handing_over = std::bit_cast<Qspinlock<RecordsBudgets>>(queued::pending);
  EXPECT_THAT(RecordsBudgets::while_taking(handing_over, {0}), ElementsAre(512));

  auto& settings = RecordsBudgets::per_vm<queued::PlainSettings>();
  settings.pending_loops = 1;
  EXPECT_THAT(RecordsBudgets::while_taking(handing_over, {0}), ElementsAre(1));
  settings = {};
}

}  // namespace
}  // namespace pvlab::test
