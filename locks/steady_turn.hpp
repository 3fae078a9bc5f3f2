// How a head of `steady` chooses its successor. CPUs take turns as the head in round-robin order,
// NUMA node by NUMA node, and preempted ones are skipped. So while all run, a queued waiter is the
// head after one batch on each node and one turn of each CPU. docs/steady.md has the exceptions.
#pragma once

#include "steady_queue.hpp"
#include "steady_surplus.hpp"
#include "steady_visit.hpp"
#include "steady_word.hpp"

namespace pvlab::steady {

struct Successor {
  u32 head = 0;  // as the word's head bits, which are 0 for nobody
  Ticks batch_end = no_batch;
};

// The head's position in the round-robin order, and its NUMA batch.
template <Platform P>
class Turn {
 public:
  Turn() = default;
  // For a head that took its place by itself. It has no batch.
  explicit Turn(CpuId position) : position_(position) {}

  // For a head that its predecessor chose.
  static Turn inherit(Ticks batch_end, const void* lock) {
    Turn turn(P::cpu());
    if (batch_end != new_batch) {
      turn.batch_end_ = batch_end;
    } else if (History<P>::expects_queue(lock)) {
      // A batch pays only where the same CPUs keep coming back.
      turn.batch_end_ = NumaBatch<P>::begin();
    }
    return turn;
  }

  // Also reports skipped waiters to Backoff, and may suspend NUMA batching, both for the whole VM.
  [[nodiscard]] Successor choose_successor(const Queue<P>& queue) const {
    const auto [next, skipped] = queue.next_after(position_);
    if (skipped != 0) {
      P::count(Event::steady_skip, skipped);
      Backoff<P>::record_preempted(skipped);
    }
    if (!next) {
      return {};
    }
    if (P::node_of(*next) == P::node_of(position_)) {
      return {headed_by(*next), batch_end_};
    }
    // Only a move to another node begins a batch, so nothing on a node can prolong one.
    return restart_on_same_node(queue).value_or(Successor{headed_by(*next), new_batch});
  }

 private:
  // Returns the node's first waiter, or nothing if the batch is over.
  [[nodiscard]] std::optional<Successor> restart_on_same_node(const Queue<P>& queue) const {
    const Ticks batch_end = NumaBatch<P>::resume(batch_end_);
    if (batch_end == no_batch) {
      return std::nullopt;
    }
    const std::optional<CpuId> first = queue.next_after(position_, Among::same_node).cpu;
    if (!first) {
      NumaBatch<P>::suspend();
      return std::nullopt;
    }
    P::count(Event::steady_round_repeated);
    return Successor{headed_by(*first), batch_end};
  }

  CpuId position_{};  // this CPU, or the head that it replaced
  Ticks batch_end_ = no_batch;
};

}  // namespace pvlab::steady
