// One lock under a hand-written schedule, with a record of who got it.
#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <vector>

#include "tests/support/script.hpp"

namespace pvlab::test {

using check::CheckPlatform;
using check::Stop;

template <Lock L>
class ScriptedLock : public check::Script {
 public:
  explicit ScriptedLock(const check::Scenario& vm)
      : Script(vm), subject(lock<L>()), cpus_(vm.cpus) {}

  auto& settings() {
    return *inspect([] { return &CheckPlatform::per_vm<typename L::Settings>(); });
  }

  // The lock's memory, as 32-bit words.
  [[nodiscard]] u32 word(std::size_t index = 0) const {
    return std::bit_cast<std::array<u32, sizeof(L) / 4>>(subject).at(index);
  }

  Job taking(u32 cpu) {
    return [this, cpu] {
      subject.lock();
      served.push_back(cpu);
    };
  }
  Stop arrive(u32 cpu) { return run(cpu, taking(cpu)); }
  void release(u32 cpu) {
    EXPECT_EQ(run(cpu, [this] { subject.unlock(); }), Stop::idle);
  }

  // Runs everybody until nobody can go on.
  void settle() {
    for (bool moved = true; moved;) {
      moved = false;
      for (u32 cpu = 0; cpu < cpus_; ++cpu) {
        if (where(cpu) == Stop::running) {
          run(cpu);
          moved = true;
        }
      }
    }
  }

  void hand_over() {
    release(served.back());
    settle();
  }

  // Hands the lock on until nobody takes it, and returns all its holders in order.
  std::vector<u32> drain() {
    settle();
    for (std::size_t before = 0; before != served.size();) {
      before = served.size();
      hand_over();
    }
    return served;
  }

  [[nodiscard]] u64 total(Event event) const {
    u64 sum = 0;
    for (u32 cpu = 0; cpu < cpus_; ++cpu) {
      sum += count(cpu, event);
    }
    return sum;
  }

  L& subject;
  std::vector<u32> served;

 private:
  u32 cpus_;
};

}  // namespace pvlab::test
