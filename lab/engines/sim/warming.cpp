// Hundreds of vCPUs do not fit the real caches. But spinners tend to finish in the same order as
// before, so what they will need can be prefetched. This is for speed alone, and changes no result.
#include "vcpu.hpp"

namespace pvlab::sim {
namespace {

[[gnu::always_inline]] inline void warm(const void* address, std::ptrdiff_t from = 0,
                                        std::ptrdiff_t to = 1) {
#pragma GCC unroll 16
  for (std::ptrdiff_t offset = from; offset < to; offset += cache_line_bytes) {
    __builtin_prefetch(static_cast<const std::byte*>(address) + offset, 1);
  }
}

}  // namespace

// Each step reads only what the step for the vCPU behind it fetched, one handover earlier.
void Vcpu::warm_after_long_spin() {
  if (Vcpu* previous = host_.end_of_spin(*this)) {
    previous->follower_ = this;
  }
  if (const Track* track = state.track) {
    // Where the meter will note this wait.
    const Ticks now = peek_clock();
    warm(&track->waits.counts[Histogram::bucket_of((now - track->current.requested).count)]);
    warm(&track->recent_long[track->long_count % recent_long_count]);
    warm(&track->progress[vm_state->experiment->window.progress_bin(now) % progress_bin_count]);
  }
  const Vcpu* next = follower_;
  if (next == nullptr || next->spin_ == nullptr) {
    return;
  }
  warm(next->spin_, -192, 448);  // its stack frames
  warm(next->spin_word_);
  warm(next->spin_line_, 0, 128);
  warm(next->pcpu_);
  if (const Track* track = next->state.track) {
    warm(track, 0, 128);
    warm(&track->events);
    warm(&track->long_count);
  }
  if (next->follower_ != nullptr) {
    warm(next->follower_, 0, sizeof(Vcpu));
  }
}

}  // namespace pvlab::sim
