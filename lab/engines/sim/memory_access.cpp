// What loads, stores and atomics cost. The caller makes the access itself as soon as these return.
#include <cstring>

#include "vcpu.hpp"

namespace pvlab::sim {
namespace {

// A core has about this many buffers for lines on their way to it.
constexpr i64 misses_in_flight = 10;

}  // namespace

// A miss is always in step with the host, and while catching up the line may come or go.
template <bool (*IsAtHand)(const Line&, Seat)>
[[gnu::always_inline]] inline bool Vcpu::is_hit(const Line& line) {
  if (time_ - in_step_at_ <= access_lookahead && IsAtHand(line, seat_)) [[likely]] {
    return true;
  }
  catch_up();
  return IsAtHand(line, seat_);
}

// Returns when this core has the only copy.
[[gnu::always_inline]] inline SimTime Vcpu::own(Line& line, bool is_at_hand) {
  loads_in_a_row_ = 0;
  if (is_at_hand) {
    line.owner = seat_;
    host_.notify(line, seat_, time_);
    return std::max(time_, line.ready_at);
  }
  const Transfer transfer = host_.caches().fetch_exclusive(line, seat_, time_);
  host_.notify(line, seat_, transfer.start);
  return std::max(transfer.done,
                  stores_done_at_ + (transfer.done - transfer.start) / misses_in_flight);
}

inline void Vcpu::complete_write(Line& line, SimTime time) {
  line.ready_at = time;
  line.free_at = std::max(line.free_at, time);
}

void Vcpu::read(const void* address) {
  if (++loads_in_a_row_ > most_loads_in_a_row) [[unlikely]] {
    doze_on(address);
  }
  Line& line = host_.caches().line_of(address);
  if (is_hit<Caches::can_read>(line)) {
    time_ = std::max(time_, host_.caches().readable_at(line, seat_)) + hit_time_;
  } else {
    loads_in_a_row_ = 0;
    time_ = in_step_at_ = host_.fetch_for_load(line, seat_, time_);
  }
}

void Vcpu::write(const void* address) {
  Line& line = host_.caches().line_of(address);
  const SimTime owned = own(line, is_hit<Caches::can_write>(line));
  stores_done_at_ = std::max(stores_done_at_, owned);
  complete_write(line, stores_done_at_);
  prompt_store_ = stores_done_at_ - time_ <= profile_.cache.transfer_across ? &line : nullptr;
  time_ += store_time_;
}

void Vcpu::prefetch(const void* address) {
  Line& line = host_.caches().line_of(address);
  if (!is_hit<Caches::can_write>(line)) {
    own(line, false);
  }
  time_ += hit_time_;
}

void Vcpu::fence() {
  time_ = std::max(time_, stores_done_at_);
  spend(atomic_time_);
}

void Vcpu::update(const void* word, u32 size, const void* expected) {
  const AtomicsModel& model = profile_.atomics;
  const bool is_loop = model.kind == AtomicsModel::Kind::lr_sc ||
                       (model.kind == AtomicsModel::Kind::amo && expected != nullptr) ||
                       (size < sizeof(u32) && !model.exchange16);
  Line& line = host_.caches().line_of(word);
  const bool is_weak = is_loop && !model.strong_progress;
  // Behind a store that is still fetching this very line, it runs as the line arrives, ahead of
  // later requests from other cores. A store that queued behind a crowd gives no such lead.
  const bool joins_store =
      !is_weak && prompt_store_ == &line && Caches::can_write(line, seat_) && line.ready_at > time_;
  if (!joins_store) {
    time_ = std::max(time_, stores_done_at_);
  }
  if (is_weak) {
    reserve_and_store(line, word, size, expected);
    return;
  }
  const bool is_at_hand = is_hit<Caches::can_write>(line);
  // A loop takes a load, a compare and a branch more, and the line waits for those.
  time_ = std::max(own(line, is_at_hand), stores_done_at_) + atomic_time_ +
          hit_time_ * (is_loop ? 3 : 0);
  complete_write(line, time_);
  in_step_at_ = is_at_hand ? in_step_at_ : time_;
}

// With weak progress the LR is an ordinary load, and any write to the line before the SC has taken
// it spoils the attempt.
void Vcpu::reserve_and_store(Line& line, const void* word, u32 size, const void* expected) {
  for (u64 failures = 1;; ++failures) {
    read(word);
    if (expected != nullptr && std::memcmp(word, expected, size) != 0) {
      return;
    }
    const u32 version = line.version;
    time_ += hit_time_ * 2;
    catch_up();
    if (line.version == version) {
      time_ = in_step_at_ = own(line, Caches::can_write(line, seat_)) + profile_.core.atomic;
      complete_write(line, time_);
      return;
    }
    host_.count_failed_stores(failures);
  }
}

}  // namespace pvlab::sim
