// Times one context's acquisitions. It writes only that context's own track, so measuring adds no
// shared cache line.
//
// After the window the vCPUs wind down: each makes one last acquisition and then stops asking, so
// that the host can tell a lock that hangs from one that is slow.
#pragma once

#include "guest/runtime/guest_platform.hpp"
#include "protected_data.hpp"

namespace pvlab::guest {

// Keeps the first write to these objects' pages out of the run. They are all zero, and unused so
// far.
template <class T>
void fault_in(T* first, u64 count) {
  constexpr u64 page_bytes = 4096;
  auto* bytes = reinterpret_cast<volatile u8*>(first);
  for (u64 offset = 0; offset < count * sizeof(T); offset += page_bytes) {
    bytes[offset] = 0;
  }
}

[[gnu::always_inline]] inline void publish(Track& track, Activity activity) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  track.activity = activity;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

template <class P>
class Meter {
 public:
  explicit Meter(Context context)
      : block_(*P::vm_state().experiment),
        track_(layout().track(block_, P::cpu(), context)),
        context_(context) {}

  [[nodiscard]] const Plan& plan() const { return block_.plan; }
  [[nodiscard]] const Window& window() const { return block_.window; }
  [[nodiscard]] Track& track() const { return track_; }

  void fault_in_logs() {
    fault_in(samples(), plan().samples_expected);
    fault_in(traced(), plan().traced_capacity);
    fault_in(&track_.progress, 1);
    fault_in(&track_.waits, 1);
    fault_in(&track_.recent_long, 1);
  }

  // Waits at the starting barrier, with the pages that the run will write already faulted in.
  void get_ready() {
    fault_in_logs();
    P::cpu_state().track = &track_;
    track_.ready_at = P::now();
    P::out(PVLAB_PORT_PROBE, probe_ready);
  }

  [[gnu::always_inline]] void about_to_lock(u32 lock) {
    track_.current.requested = P::now();
    track_.current.lock = lock;
    track_.measuring = window().contains(track_.current.requested) ? 1 : 0;
    track_.spins_until_exact = plan().untimed_spins;
    track_.timing = plan().untimed_spins != 0 ? Timing::sample : Timing::exact;
    publish(Activity::waiting);
  }

  [[gnu::always_inline]] void locked() {
    // Before the clock is read, which is slow: a vCPU preempted there is a preempted holder.
    publish(Activity::holding);
    const Ticks now = P::now();
    track_.current.acquired = now;
    track_.measuring = window().contains(now) ? 1 : 0;
    track_.acquisitions += track_.measuring;
    Probes<typename P::Machine>::pass(block_, ProbePoint::holder, now);
  }

  [[gnu::always_inline]] void hold(u64 work, bool is_last) {
    if (track_.current.acquired < window().end) [[likely]] {
      P::work(work);
    } else if (is_last && number(P::cpu()) < lingering_cpus) {
      P::sleep(linger_ns);
    }
  }

  [[gnu::always_inline]] void about_to_unlock() {
    track_.current.released = P::now();
    publish(Activity::releasing);
  }

  // The bookkeeping waits until here, outside the lock.
  [[gnu::always_inline]] void unlocked() {
    const Acquisition& current = track_.current;
    if (track_.measuring != 0) [[likely]] {
      record_wait(current.acquired - current.requested);
      keep_if_among_longest(current.acquired - current.requested);
    } else if (current.requested < window().end && current.acquired >= window().end) {
      record_wait(window().end - current.requested);
      keep_if_among_longest(window().end - current.requested);
    }
    if (track_.timing == Timing::sample) {
      short_wait_ = current.acquired - current.requested;
    }
    count_progress(current.acquired, 1);
    if (current.released > track_.next_instant || is_long()) [[unlikely]] {
      log();
    }
    publish(Activity::outside);
  }

  [[nodiscard]] bool is_past_end() const { return track_.current.released >= window().end; }

  // After the last acquisition. It still answers IPIs.
  [[noreturn, gnu::noinline]] void finish() {
    __atomic_store_n(&track_.has_finished, 1, __ATOMIC_RELAXED);
    for (;;) {
      P::sleep(1'000'000'000);
    }
  }

  // The sampled meter lets this many acquisitions go by without a look at the clock. They lie
  // between begin_untimed() and end_untimed(), and each only publishes its steps.
  [[nodiscard]] u32 untimed_allowance() const {
    return is_past_end() ? 0 : plan().untimed_acquisitions;
  }

  [[gnu::always_inline]] void begin_untimed(u32 lock) {
    track_.current.lock = lock;
    track_.spins_until_exact = plan().untimed_spins;
    track_.timing = Timing::untimed;
  }

  // Once lock() has returned. If so, the acquisition goes on from locked().
  [[nodiscard]] bool has_become_exact() const { return track_.timing == Timing::exact; }

  [[gnu::always_inline]] void end_untimed(u32 acquisitions) {
    // The latest timed acquisition may have begun before an edge of the window, and ended after it.
    track_.measuring = window().contains(track_.current.released) ? 1 : 0;
    const u64 measured = track_.measuring != 0 ? acquisitions : 0;
    track_.acquisitions += measured;
    track_.waits.counts[Histogram::bucket_of(short_wait_.count)] += measured;
    count_progress(track_.current.released, acquisitions);
  }

  [[gnu::always_inline]] void publish(Activity activity) { guest::publish(track_, activity); }

  [[gnu::always_inline]] void count_progress(Ticks time, u64 count) {
    if (const u64 bin = window().progress_bin(time); bin < progress_bin_count) [[likely]] {
      track_.progress[bin] += count;
    }
  }

  // These two count if the latest acquisition did.
  [[gnu::always_inline]] void count(u64 Track::*counter) { track_.*counter += track_.measuring; }

  [[gnu::always_inline]] void count_handover(Writer previous, Writer self) {
    const u32 counts = previous.hands_over_to(self) ? track_.measuring : 0;
    track_.handovers += counts;
    track_.handovers_on_node += previous.shares_node_with(self) ? counts : 0;
  }

  // For a handler.
  [[nodiscard]] bool interrupts_a_wait() const {
    return layout().track(block_, P::cpu(), Context::task).activity == Activity::waiting;
  }

  [[gnu::always_inline]] void record_wait(Ticks wait) {
    track_.waits.add(wait.count);
    if (wait > track_.longest_wait) [[unlikely]] {
      track_.longest_wait = wait;
    }
  }

 private:
  // Short critical sections seldom overlap even without a lock. So a few vCPUs sleep in their last
  // one while the others arrive, which shows such a lock on any host.
  static constexpr u32 lingering_cpus = 3;
  static constexpr u64 linger_ns = 500'000;

  [[nodiscard]] ExperimentLayout layout() const {
    return {plan().vcpu_count, plan().sample_capacity, plan().traced_capacity};
  }
  [[nodiscard]] Acquisition* samples() const {
    return layout().samples(block_, P::cpu(), context_);
  }
  [[nodiscard]] Acquisition* traced() const { return layout().traced(block_, P::cpu(), context_); }

  [[nodiscard, gnu::always_inline]] bool is_long() const {
    return track_.current.released - track_.current.requested >= window().long_acquisition;
  }

  [[nodiscard]] Acquisition entry() const {
    Acquisition entry = track_.current;
    entry.ordinal = track_.measuring != 0 ? static_cast<u32>(track_.acquisitions) : 0;
    return entry;
  }

  [[gnu::always_inline]] void keep_if_among_longest(Ticks wait) {
    if (wait > track_.shortest_kept_wait) [[unlikely]] {
      replace_shortest_wait();
    }
  }

  [[gnu::noinline]] void replace_shortest_wait() {
    const auto wait_of = [&](const Acquisition& kept) {
      return (kept.acquired < window().end ? kept.acquired : window().end) - kept.requested;
    };
    const auto shortest = [&] {
      Acquisition* found = track_.longest_waits.data();
      for (Acquisition& kept : track_.longest_waits) {
        found = wait_of(kept) < wait_of(*found) ? &kept : found;
      }
      return found;
    };
    *shortest() = entry();
    track_.shortest_kept_wait = wait_of(*shortest());
  }

  // The host may stop the vCPU anywhere, and so sees an entry only once it is whole.
  [[gnu::always_inline]] void append(Acquisition& slot, u64& count) {
    slot = entry();
    __atomic_store_n(&count, count + 1, __ATOMIC_RELEASE);
  }

  [[gnu::noinline]] void log() {
    const SampleGrid& grid = window().grid;
    const Acquisition& current = track_.current;
    // The grid is slow to consult, and in a long queue every acquisition comes here.
    const bool is_due = current.released > track_.next_instant;
    // Each sample covers an instant that no other does, so their log cannot outgrow the grid.
    if (is_due && grid.has_instant_in(current.requested, current.released) &&
        track_.sample_count < plan().sample_capacity) {
      append(samples()[track_.sample_count], track_.sample_count);
    }
    if (is_long()) {
      append(track_.recent_long[track_.long_count % recent_long_count], track_.long_count);
    }
    // A trace opens with every acquisition, and keeps the rest of its room for long ones.
    const bool opening = track_.traced_count < plan().traced_capacity / 4;
    if ((opening || is_long()) && current.released >= window().start &&
        track_.traced_count < plan().traced_capacity) {
      append(traced()[track_.traced_count], track_.traced_count);
    }
    if (is_due) {
      track_.next_instant =
          opening ? window().start : grid.instant(grid.first_from(current.released));
    }
  }

  ExperimentBlock& block_;
  Track& track_;
  Context context_;
  Ticks short_wait_;  // of the latest sample, which stands for the untimed acquisitions
};

}  // namespace pvlab::guest
