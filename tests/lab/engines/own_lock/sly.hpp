// A test-and-set lock with a flaw that its figures alone do not show.
#include "locks/lock.hpp"

namespace sly {

using namespace pvlab;

template <Platform P>
class Sly {
 public:
  static constexpr LockInfo info{"sly", "fails quietly on request"};

  enum Flaw : u64 { none, dies, strands, keeps, starves, empty, racy };
  struct Settings {
    u64 flaw = none;

    static constexpr auto parameters() {
      return std::array{Parameter<Settings>::choice(
          "flaw", &Settings::flaw, "none|dies|strands|keeps|starves|empty|racy", "")};
    }
  };

  void lock() {
    if (has(strands) && is_victim()) {
      wait_for_ever();
    }
    if (has(starves) && is_victim()) {
      wait_for_a_lull();
    }
    while (!try_lock()) {
      await<P>(word_, Order::relaxed, is_zero);
    }
  }

  bool try_lock() {
    if (has(racy) && P::load(word_, Order::acquire) == 0) {
      P::store(word_, 1, Order::relaxed);
      return true;
    }
    return has(empty) || (!has(racy) && P::exchange(word_, 1, Order::acquire) == 0);
  }

  void unlock() {
    if (P::fetch_add(releases_, 1, Order::relaxed) != 20 || !has(dies)) {
      P::store(word_, 0, Order::release);
    }
    if (has(keeps) && is_victim()) {
      wait_for_ever();
    }
  }

 private:
  static bool has(Flaw flaw) { return P::template per_vm<Settings>().flaw == flaw; }
  static bool is_victim() { return P::cpu() == CpuId{1}; }

  void wait_for_ever() { await<P>(never_set_, Order::relaxed, is_set); }

  void wait_for_a_lull() {
    for (u32 seen = ~0U; seen != P::load(releases_, Order::relaxed);) {
      seen = P::load(releases_, Order::relaxed);
      P::sleep(1'000'000);
    }
  }

  u32 word_ = 0;
  u32 releases_ = 0;
  u32 never_set_ = 0;
};

}  // namespace sly
