// The two experiments behind an effect. Both leave the stage changed.
#pragma once

#include "result.hpp"
#include "stage.hpp"

namespace pvlab::map {

struct Harm {
  Victims victims = Victims::none;
  Nanos stall{};
  bool another_got_it = false;  // in either mode
  bool a_writer_got_it = false;
};

// What happens to the others if `frozen` never runs again.
Harm watch_others(Stage& stage, CpuId frozen, Nanos window);

// Whether the lock is `cpu`'s already. It is in unlock(); or no rival got the lock while it was
// frozen, and it gets out of lock() without waiting and without anyone releasing.
bool has_taken_lock(Stage& stage, CpuId cpu, const Harm& harm, Nanos window);

}  // namespace pvlab::map
