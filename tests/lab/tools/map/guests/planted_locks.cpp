// Locks whose maps are known.
#include "guest/map/actor.hpp"
#include "guest/runtime/bare_machine.hpp"
#include "locks/all.hpp"

using namespace pvlab;
using P = guest::BarePlatform;

// A waiter keeps the others off with a claim, which lasts until a time on the clock.
class Claiming : public Tas<P> {
 public:
  static constexpr LockInfo info{"claiming", ""};
  struct Settings {
    u64 lasts = 0;

    static constexpr auto parameters() {
      return std::array{Parameter<Settings>::time("lasts", &Settings::lasts, 0, ~u64{0}, "")};
    }
  };

  void lock() {
    const u64 own = number(P::cpu());
    for (;; P::delay(1)) {
      const u64 claim = P::load(claim_, Order::relaxed);
      const Ticks now = P::now();
      if (claim % 256 != own && now.count < claim / 256) {
        continue;
      }
      if (try_lock()) {
        return P::store(claim_, 0, Order::relaxed);
      }
      if (now.count >= claim / 256) {
        const Ticks end = now + P::ticks_from_ns(P::per_vm<Settings>().lasts);
        P::store(claim_, end.count * 256 + own, Order::relaxed);
      }
    }
  }

 private:
  u64 claim_ = 0;  // its end, and the claimant in the lowest byte
};

// Test-and-set, until a waiter has spun for long: then it takes a turnstile that all must pass.
class Impatient : public Tas<P> {
 public:
  static constexpr LockInfo info{"impatient", ""};

  void lock() {
    for (u32 spins = 0; spins < 500; ++spins, P::delay(1)) {
      if (P::load(turnstile_, Order::relaxed) == 0 && try_lock()) {
        return;
      }
    }
    out_of_patience();
  }

 private:
  [[gnu::noinline, gnu::cold]] void out_of_patience() {
    test_and_set<P>(turnstile_);
    Tas::lock();
    P::store(turnstile_, 0, Order::release);
  }

  u32 turnstile_ = 0;
};

// Newcomers take a free lock, but those who find it busy line up behind each other.
class Barging : public Tas<P> {
 public:
  static constexpr LockInfo info{"barging", ""};

  void lock() {
    if (!try_lock()) {
      line_.lock();
      Tas::lock();
      line_.unlock();
    }
  }

 private:
  Ticket<P> line_;
};

struct Forgetful : Tas<P> {
  static constexpr LockInfo info{"forgetful", ""};
  void unlock() {}
};

struct Crashing : Tas<P> {
  static constexpr LockInfo info{"crashing", ""};
  void lock() {
    if (!try_lock()) {
      __builtin_trap();
    }
  }
};

void guest_main(const pvlab_boot_info& boot) {
  using Locks = TypeList<Claiming, Impatient, Barging, Forgetful, Crashing>;
  guest::find_actor<P, Locks>(P::pointer<ExperimentBlock>(boot.experiment)->plan)(boot);
}
