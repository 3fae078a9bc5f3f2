// What the lab puts inside a lock: the guest's half of deliberate preemption, the event counters,
// the sampled meter's count of spins, and notes that tell a long pause from a hang.
#pragma once

#include "state.hpp"

namespace pvlab::guest {

template <class M>
struct Probes {
  static void count(Event event, u64 amount) {
    Track* track = M::cpu_state().track;
    if (track != nullptr && track->measuring != 0) {
      add_event(track->events, event, amount);
    }
  }

  // Until it is claimed the armed word is only read, so it stays in every vCPU's cache.
  [[gnu::always_inline]] static void pass(ExperimentBlock& block, ProbePoint point, Ticks now) {
    const u64 armed_from = __atomic_load_n(&armed_word(block, point), __ATOMIC_RELAXED);
    if (now.count >= armed_from) [[unlikely]] {
      claim(block, point, armed_from);
    }
  }

  // For the points inside a lock, which has no clock reading at hand.
  [[gnu::always_inline]] static void pass_while_waiting(ProbePoint point) {
    ExperimentBlock* block = M::vm_state().experiment;
    if (block != nullptr && __atomic_load_n(&armed_word(*block, point), __ATOMIC_RELAXED) !=
                                Ticks::never().count) [[unlikely]] {
      pass_if_waiting(*block, point);
    }
  }

  // After how many more spins the sampled meter must start to time this wait. 0 if it need not.
  [[gnu::always_inline]] static u64 spins_until_exact() {
    const Track* track = M::cpu_state().track;
    return track == nullptr ? 0 : track->spins_until_exact;
  }

  [[gnu::always_inline]] static void count_spins(u64 spins) {
    if (const u64 left = spins_until_exact(); left > spins) {
      M::cpu_state().track->spins_until_exact = static_cast<u32>(left - spins);
    } else if (left != 0) {
      time_exactly();
    }
  }

  [[gnu::always_inline]] static void note_deadline(Ticks deadline) {
    if (Track* track = M::cpu_state().track) {
      track->pauses_until = deadline == Ticks::never() ? Ticks{} : deadline;
    }
  }

  // Around a Machine's delay.
  template <class Delay>
  [[gnu::always_inline]] static void pause(u64 pauses, Delay delay) {
    constexpr u64 many_pauses = 4096;
    count_spins(pauses);
    if (pauses < many_pauses) [[likely]] {
      return delay(pauses);
    }
    note_deadline(Ticks::never() - Ticks{1});
    delay(pauses);
    note_deadline(Ticks::never());
  }

 private:
  [[gnu::noinline]] static void time_exactly() {
    Track& track = *M::cpu_state().track;
    track.time_exactly_from(M::now());
    track.spins_until_exact = 0;
  }

  static u64& armed_word(ExperimentBlock& block, ProbePoint point) {
    return block.armed_from[static_cast<u32>(point)];
  }

  // An unlock can spin too, and is no waiter.
  [[gnu::noinline]] static void pass_if_waiting(ExperimentBlock& block, ProbePoint point) {
    const Track* track = M::cpu_state().track;
    if (track != nullptr && track->activity == Activity::waiting) {
      pass(block, point, M::now());
    }
  }

  [[gnu::noinline]] static void claim(ExperimentBlock& block, ProbePoint point, u64 armed_from) {
    if (__atomic_compare_exchange_n(&armed_word(block, point), &armed_from, Ticks::never().count,
                                    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      M::out(PVLAB_PORT_PROBE, static_cast<u32>(point));
    }
  }
};

}  // namespace pvlab::guest
