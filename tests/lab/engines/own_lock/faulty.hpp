// A lock that goes wrong in the way that its parameter names.
#include "locks/lock.hpp"

namespace faulty {

using namespace pvlab;

template <Platform P>
class Faulty {
 public:
  static constexpr LockInfo info{"faulty", "fails on request"};

  enum Flaw : u64 { none, deadlock, loop, trap, stray, overflow, boot_trap, boot_loop, condition };
  struct Settings {
    u64 flaw = none;

    static constexpr auto parameters() {
      return std::array{Parameter<Settings>::choice(
          "flaw", &Settings::flaw,
          "none|deadlock|loop|trap|stray|overflow|boot-trap|boot-loop|condition", "")};
    }
  };

  // Not constexpr, and the lock stays taken unless it runs.
  Faulty() { *static_cast<volatile u32*>(&is_free_) = 1; }

  static void boot() {
    while (has(boot_loop)) {
      asm volatile("" ::: "memory");
    }
    if (has(boot_trap)) {
      __builtin_trap();
    }
  }

  void lock() {
    while (!try_lock()) {
      await<P>(is_free_, Order::relaxed, [traps = has(condition)](u32 is_free) {
        if (traps && is_free != 0) {
          __builtin_trap();
        }
        return is_free != 0;
      });
    }
  }

  bool try_lock() { return P::exchange(is_free_, 0, Order::acquire) == 1; }

  void unlock() {
    while (has(loop)) {
      asm volatile("" ::: "memory");
    }
    if (has(trap)) {
      __builtin_trap();
    }
    if (has(stray)) {
      *reinterpret_cast<volatile u32*>(u64{1} << 46U) = 1;
    }
    if (has(overflow)) {
      descend();
    }
    P::store(is_free_, has(deadlock) ? 0 : 1, Order::release);
  }

 private:
  static bool has(Flaw flaw) { return P::template per_vm<Settings>().flaw == flaw; }

  [[gnu::noinline]] static void descend() {
    if (has(overflow)) {
      descend();
    }
    asm volatile("" ::: "memory");
  }

  u32 is_free_ = 0;
};

}  // namespace faulty
