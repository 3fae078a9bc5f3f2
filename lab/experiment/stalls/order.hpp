#pragma once

#include <span>

#include "lab/experiment/instruments/history.hpp"

namespace pvlab {

// Sorts spells and uses by vCPU and then by time, and signals by time. Joins spells that continue
// each other, and removes uses that repeat or overlap an earlier one of their track.
void put_in_order(History& history);

// These need a history that is in order.
std::span<const Spell> spells_of(const History& history, VcpuId vcpu);
std::span<const LockUse> uses_of(const History& history, VcpuId vcpu, Context context);

}  // namespace pvlab
