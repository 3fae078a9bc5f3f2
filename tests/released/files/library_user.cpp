// A program as the first release's manual has users write it.
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "locks/all.hpp"
#include "locks/native_platform.hpp"
#include "mine.hpp"

using P = pvlab::NativePlatform;

template <class Lock>
int count_under() {
  static Lock lock;
  int count = 0;
  const auto add = [&] {
    for (int i = 0; i < 100; ++i) {
      const std::lock_guard guard(lock);
      ++count;
    }
  };
  std::thread other(add);
  add();
  other.join();
  return count;
}

template <template <class> class... Locks>
int count_under_each() {
  return (count_under<Locks<P>>() + ...);
}

int main() {
  using namespace pvlab;
  P::per_vm<Cna<P>::Settings>().threshold_ns = 10'000'000;
  P::per_vm<Steady<P>::Settings>().tries = 100;
  Qrwlock<P> table_lock;
  const std::shared_lock reading(table_lock);
  std::printf(
      "counted to %d\n",
      count_under_each<Tas, TasBackoff, Ticket, PreemptableTicket, Mcs, Qspinlock, VirtSpinlock,
                       PvQspinlock, Cna, Qrwlock, OwnerYield, Steady, AutoLock, own::MineLock>());
}
