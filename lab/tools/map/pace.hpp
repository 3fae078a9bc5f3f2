// How far an actor goes in one turn.
#pragma once

#include "stage.hpp"

namespace pvlab::map {

// A turn also ends when the actor returns or halts.
struct Pace {
  Nanos time;
  u32 spins = 0;  // PAUSEs and yields; 0 for no limit
  bool stops_at_atomics = false;

  // Once round its wait loop. That uses up no budget and ends at the same place in every run. The
  // time is only for a loop without a PAUSE.
  static Pace brisk(Nanos window) { return {std::max<Nanos>(window / 5, 1ms), 2}; }
  // To just before or just after an atomic, where races are won and lost.
  static Pace stepwise(Nanos window) { return {brisk(window).time, 1, true}; }
};

// Is told of each of its addresses that the actor comes to, and must then drop that one.
class Observer {
 public:
  virtual ~Observer() = default;
  [[nodiscard]] virtual const Addresses& wanted() const = 0;
  virtual void reached(CpuId cpu, GuestAddress address) = 0;
};

// Does nothing with an actor that cannot run. True if it returned from its function.
bool take_turn(Stage& stage, CpuId cpu, Pace pace, Observer* observer = nullptr);

// How long the next of a series of timed turns lasts. They grow, so that a short stall is seen
// closely and a long one takes few exits.
constexpr Nanos next_slice(Nanos elapsed, Nanos total) {
  return std::min(std::max<Nanos>(elapsed / 2, total / 50), total - elapsed);
}

}  // namespace pvlab::map
