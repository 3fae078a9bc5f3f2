#include "wind_down.hpp"

namespace pvlab {
namespace {

template <class Word>
Word peek(const Word& word) {
  return *static_cast<const volatile Word*>(&word);
}

// A task cannot go on until its interrupt handler has.
const Track& innermost_track(const ExperimentMemory& memory, CpuId cpu) {
  const Track& handler = memory.track(cpu, Context::interrupt);
  return peek(handler.activity) != Activity::outside ? handler : memory.track(cpu, Context::task);
}

}  // namespace

const char* place_of_wait(const ExperimentMemory& memory, CpuId cpu) {
  const Track& track = innermost_track(memory, cpu);
  const Activity activity = peek(track.activity);
  return activity == Activity::waiting     ? "in lock()"
         : activity == Activity::releasing ? "in unlock()"
         : peek(track.awaits_answers) != 0 ? "waiting for the answers to an IPI"
                                           : nullptr;
}

bool WindDown::notice_progress() {
  u64 fingerprint = 0;
  for (const CpuId cpu : own_times_.ids()) {
    for (const Context context : {Context::task, Context::interrupt}) {
      const Track& track = memory_.track(cpu, context);
      fingerprint = fingerprint * 31 + peek(track.current.acquired.count) +
                    static_cast<u64>(peek(track.activity)) + 4 * peek(track.awaits_answers);
    }
  }
  if (std::exchange(fingerprint_, fingerprint) == fingerprint) {
    return false;
  }
  std::ranges::fill(own_times_, 0ns);
  return true;
}

void WindDown::notice_pauses(const TickScale& scale, Instant now) {
  const Ticks soon = scale.reading_at(now + 2 * longest_turn);
  for (const CpuId cpu : own_times_.ids()) {
    if (Ticks{peek(innermost_track(memory_, cpu).pauses_until.count)} > soon) {
      own_times_[cpu] = 0ns;
    }
  }
}

std::optional<Ending> WindDown::ending() const {
  bool has_waiter = false;
  bool has_holder = false;
  for (const CpuId cpu : own_times_.ids()) {
    const Track& track = innermost_track(memory_, cpu);
    if (peek(track.has_finished) != 0) {
      continue;
    }
    if (own_times_[cpu] < patience) {
      return std::nullopt;
    }
    const bool waits = place_of_wait(memory_, cpu) != nullptr;
    has_waiter |= waits;
    has_holder |= !waits && peek(track.activity) == Activity::holding;
  }
  return !has_waiter ? Ending::finished : has_holder ? Ending::long_hold : Ending::stuck;
}

}  // namespace pvlab
