// The clock that a lock sees in a scene. The TSC would run on through exits, trials and the turns
// of other vCPUs, so a deadline would pass early, and at another point in every run.
#pragma once

#include "lock_code.hpp"
#include "vmm/support/time.hpp"

namespace pvlab::map {

// Replaces each `lfence; rdtsc` with a jump to a copy that returns a word of the host's instead.
class SceneClock {
 public:
  SceneClock(const GuestMemory& memory, u64 hertz);

  // Throws InputError if there are more than fit.
  void take_over(const Addresses& clock_reads);

  [[nodiscard]] Ticks now() const { return {*reading_}; }
  void set(Ticks time) { *reading_ = time.count; }
  // It never goes back.
  void advance(Ticks from, Nanos time);

  // Where an instruction is executed now, and the reverse.
  [[nodiscard]] GuestAddress moved(GuestAddress original) const;
  [[nodiscard]] GuestAddress original(GuestAddress moved) const;

 private:
  GuestMemory memory_;
  TickScale scale_;
  u64* reading_;
  Addresses sites_;
};

}  // namespace pvlab::map
