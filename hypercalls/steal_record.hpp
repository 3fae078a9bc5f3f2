// Both sides of the steal record's version protocol: a sequence lock with one writer.
#pragma once

#include "abi.h"
#include "order.hpp"

namespace pvlab::abi {

// Host. Adds to what the record holds, as KVM does, so the value carries on when a vCPU comes
// back online with the same record.
template <class Memory>
void add_steal(pvlab_steal_record& record, uint64_t nanoseconds) {
  using Order = OrderOf<Memory>;
  // The guest may have left any version here.
  const uint32_t updating = Memory::load(record.version, Order::relaxed) | 1U;
  Memory::store(record.version, updating, Order::relaxed);
  // Release: whoever sees the new value also sees the odd version.
  Memory::store(record.steal, Memory::load(record.steal, Order::relaxed) + nanoseconds,
                Order::release);
  Memory::store(record.version, updating + 1, Order::release);
}

struct StealReading {
  uint64_t nanoseconds;
  uint32_t version;
  bool consistent;
};

// Guest, on any vCPU. An inconsistent reading is worth retrying once the version has moved on.
template <class Memory>
StealReading try_read_steal(const pvlab_steal_record& record) {
  using Order = OrderOf<Memory>;
  const uint32_t before = Memory::load(record.version, Order::acquire);
  const uint64_t steal = Memory::load(record.steal, Order::acquire);
  const uint32_t after = Memory::load(record.version, Order::relaxed);
  return {steal, before, before == after && before % 2 == 0};
}

}  // namespace pvlab::abi
