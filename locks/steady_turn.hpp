// A head's turn at `steady`, and whose turn follows it.
#pragma once

#include "steady_queue.hpp"
#include "steady_surplus.hpp"
#include "steady_visit.hpp"
#include "steady_word.hpp"

namespace pvlab::steady {

struct Successor {
  u32 head = 0;  // as the word's head bits, which are 0 for nobody
  Ticks visit_ends = no_visit;
};

template <Platform P>
class Turn {
 public:
  Turn() = default;
  // For a head that was not called. It repeats no round.
  explicit Turn(CpuId whose) : whose_(whose) {}

  // Another round pays only where the same CPUs keep coming back, which their habit shows.
  static Turn as_called(Ticks visit_ends, const void* lock) {
    Turn turn(P::cpu());
    if (visit_ends != visit_begins) {
      turn.visit_ends_ = visit_ends;
    } else if (History<P>::expects_queue(lock)) {
      turn.visit_ends_ = Visit<P>::begin();
    }
    return turn;
  }

  [[nodiscard]] Successor choose_successor(const Queue<P>& queue) const {
    u32 skipped = 0;
    const std::optional<CpuId> next = queue.next_after(whose_, [&](CpuId cpu) {
      const bool is_preempted = P::is_preempted(cpu);
      skipped += is_preempted ? 1 : 0;
      return !is_preempted;
    });
    if (skipped != 0) {
      P::count(Event::steady_skip, skipped);
      Surplus<P>::note_preempted(skipped);
    }
    if (!next) {
      return {};
    }
    if (P::node_of(*next) == P::node_of(whose_)) {
      return {headed_by(*next), visit_ends_};
    }
    // Only a move to another node begins a visit, so nothing on a node can prolong one.
    return start_of_another_round(queue).value_or(Successor{headed_by(*next), visit_begins});
  }

 private:
  [[nodiscard]] std::optional<Successor> start_of_another_round(const Queue<P>& queue) const {
    const Ticks visit_ends = Visit<P>::rest_of(visit_ends_);
    if (visit_ends == no_visit) {
      return std::nullopt;
    }
    const std::optional<CpuId> first = queue.next_after(
        whose_, [](CpuId cpu) { return !P::is_preempted(cpu); }, Queue<P>::Among::same_node);
    if (!first) {
      Visit<P>::suspend();
      return std::nullopt;
    }
    P::count(Event::steady_round_repeated);
    return Successor{headed_by(*first), visit_ends};
  }

  CpuId whose_{};  // a head that replaces another takes its place in the round
  Ticks visit_ends_ = no_visit;
};

}  // namespace pvlab::steady
