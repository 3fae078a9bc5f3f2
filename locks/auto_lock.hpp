// The lock that Linux with the CNA patch would pick at boot, with its default parameters. Until
// boot() it is qspinlock. All candidates share the word and the fast path. Where Linux patches its
// code, this tests a byte that never changes, in the slow path and in unlock().
#pragma once

#include "boot_choice.hpp"
#include "cna.hpp"
#include "pv_qspinlock.hpp"
#include "qspinlock.hpp"
#include "virt_spinlock.hpp"

namespace pvlab {

template <Platform P>
class AutoLock {
 public:
  static constexpr LockInfo info{"auto", "what Linux with the unmerged CNA patch picks at boot",
                                 QueueHead::as_chosen_at_boot};
  static constexpr std::array counters{EventGroup::pending, EventGroup::queue, EventGroup::virt,
                                       EventGroup::paravirt, EventGroup::cna};

  static void boot() {
    BootFacts facts{P::has(Feature::hypervisor), false, P::cpu_count(), false};
    facts.has_kick = facts.has_hypervisor && P::has(Feature::kick);
    for (u32 cpu = 1; !facts.has_hypervisor && cpu < facts.cpus; ++cpu) {
      facts.has_several_nodes |= P::node_of(CpuId{cpu}) != P::node_of(CpuId{0});
    }
    P::template per_vm<Chosen>().lock = choose_lock(facts).lock;
    with_chosen([]<class L>() { L::boot(); });
  }

  static BootLock chosen() { return P::template per_vm<Chosen>().lock; }

  void lock() {
    u32 found = 0;
    if (!P::compare_exchange(word_.whole, found, queued::locked, Order::acquire)) [[unlikely]] {
      with_chosen([&]<class L>() { L::lock_slow(word_, found); });
    }
  }

  bool try_lock() { return queued::PlainPolicy<P>::try_lock(word_); }

  void unlock() {
    if (chosen() == BootLock::pv_qspinlock) {
      queued::PvPolicy<P>::unlock(word_);
    } else {
      queued::PlainPolicy<P>::unlock(word_);
    }
  }

 private:
  struct Chosen {
    BootLock lock = BootLock::qspinlock;
  };

  template <class Use>
  static void with_chosen(Use use) {
    switch (chosen()) {
      case BootLock::qspinlock:
        return use.template operator()<Qspinlock<P>>();
      case BootLock::cna:
        return use.template operator()<Cna<P>>();
      case BootLock::pv_qspinlock:
        return use.template operator()<PvQspinlock<P>>();
      case BootLock::virt_spinlock:
        return use.template operator()<VirtSpinlock<P>>();
    }
  }

  LockWord word_;
};

}  // namespace pvlab
