// The steal record's life. Most of these need the host to inject preemptions of a millisecond.
#pragma once

#include "harness.hpp"

namespace pvlab::guest::selftest {

using RecordWords = std::array<u64, sizeof(pvlab_steal_record) / sizeof(u64)>;

inline RecordWords snapshot(const pvlab_steal_record& record) {
  asm volatile("" ::: "memory");
  return std::bit_cast<RecordWords>(record);
}

inline void expect_unchanged(const pvlab_steal_record& record, const RecordWords& before,
                             const char* claim) {
  const RecordWords now = snapshot(record);
  for (std::size_t word = 0; word < now.size(); ++word) {
    expect(now[word] == before[word], claim);
  }
}

inline void enable(pvlab_steal_record& record) {
  expect_equal(M::call(PVLAB_CALL_STEAL_TIME, M::address_of(&record) + 1), 0, "enabling a record");
}

inline void await_more_steal(const pvlab_steal_record& record, u64 nanoseconds = 1) {
  const u64 wanted = M::read(record.steal) + nanoseconds;
  eventually("steal time grows", [&] { return M::read(record.steal) >= wanted; });
}

// For when there is no record to show them: preemptions as gaps in the clock.
inline void sit_through_preemptions() {
  u32 gaps = 0;
  Ticks last = M::now();
  eventually("the vCPU is preempted", [&] {
    const Ticks now = M::now();
    gaps += now - last > P::ticks_from_ns(millisecond * 9 / 10) ? 1 : 0;
    last = now;
    return gaps == 8;
  });
}

inline void steal_starts_when_enabled() {
  static pvlab_steal_record record;
  await_more_steal(StealTime<M>::record(cpu0), 5 * millisecond);
  const Ticks start = M::now();
  // KVM counts from the vCPU's last entry, so there must be one after `start`.
  M::call(PVLAB_CALL_FEATURES);
  enable(record);
  await_more_steal(record);
  const Ticks stolen = P::ticks_from_ns(M::read(record.steal));
  expect(stolen < M::now() - start, "no more is stolen than has passed since enabling");
  const u32 version = M::read(record.version);
  expect(version != 0 && version % 2 == 0, "the version has moved on, and is even");
}

inline void given_up_record() {
  static pvlab_steal_record replaced;
  static pvlab_steal_record disabled;
  // The guest may reuse the memory, so even a write of zero must show.
  const auto reuse = [](pvlab_steal_record& record) {
    __builtin_memset(&record, 0x5a, sizeof record);
    return snapshot(record);
  };
  enable(replaced);
  await_more_steal(replaced);
  enable(disabled);
  const RecordWords reused = reuse(replaced);
  await_more_steal(disabled);
  expect_equal(M::call(PVLAB_CALL_STEAL_TIME, 0), 0, "disabling the record");
  reuse(disabled);
  sit_through_preemptions();
  expect_unchanged(replaced, reused, "a replaced record is left alone");
  expect_unchanged(disabled, reused, "a disabled record is left alone");
}

inline void steal_across_offline() {
  const pvlab_steal_record& record = StealTime<M>::record(cpu1);
  if (M::cpu() == cpu1) {
    await_more_steal(record, 5 * millisecond);
    const u64 before = StealTime<M>::read_ns(cpu1);
    step.set(1);
    Lifecycle<M>::go_offline();
    expect(StealTime<M>::read_ns(cpu1) >= before, "steal time carries on from where it was");
    await_more_steal(record);
    return;
  }
  await_step(1);
  await_offline(cpu1);
  const RecordWords before = snapshot(record);
  expect(!P::is_preempted(cpu1), "an offline vCPU is not preempted");
  sit_through_preemptions();
  expect_unchanged(record, before, "an offline vCPU's record is left alone");
  expect(Lifecycle<M>::bring_online(cpu1), "the offline vCPU comes online");
  expect(!Lifecycle<M>::bring_online(cpu1), "it does so only once");
}

inline void steal_read_from_afar() {
  if (M::cpu() == cpu1) {
    await_step(1);
    return;
  }
  abi::StealReading last{};
  u32 updates = 0;
  eventually("the other vCPU's steal time grows", [&] {
    const abi::StealReading now = abi::try_read_steal<M>(StealTime<M>::record(cpu1));
    if (now.consistent) {
      expect(now.nanoseconds >= last.nanoseconds, "steal time never falls");
      expect(now.version != last.version || now.nanoseconds == last.nanoseconds,
             "one version has one value");
      updates += now.nanoseconds != last.nanoseconds ? 1 : 0;
      last = now;
    }
    return updates == 10;
  });
  step.set(1);
}

// A real update is over too soon to be caught, so vCPU 1 plays a slow host on its disabled record.
inline void steal_read_during_update() {
  pvlab_steal_record& record = StealTime<M>::record(cpu1);
  constexpr u64 whole = 0x1'0000'0001;
  if (M::cpu() == cpu0) {
    await_step(1);
    step.set(2);
    expect(StealTime<M>::read_ns(cpu1) == whole, "a reader never sees half an update");
    return;
  }
  StealTime<M>::disable();
  M::fetch_add(record.version, 1, Order::seq_cst);
  M::store(record.steal, whole & 0xffff'ffffU, Order::seq_cst);
  step.set(1);
  await_step(2);
  M::call(PVLAB_CALL_SLEEP, 10 * millisecond);
  M::store(record.steal, whole, Order::seq_cst);
  M::fetch_add(record.version, 1, Order::seq_cst);
}

inline void preempted_flag() {
  meet();
  if (M::cpu() == cpu1) {
    await_step(1);
    step.set(2);
    M::call(PVLAB_CALL_WAIT);
    return;
  }
  // A flag that only flickers would be of no use to a lock.
  eventually("the other vCPU shows as preempted for a spell", [] {
    const Ticks until = M::now() + P::ticks_from_ns(millisecond / 2);
    for (bool is_last_look = false; !is_last_look;) {
      is_last_look = M::now() > until;
      expect(!P::is_preempted(cpu0), "a running vCPU is not preempted");
      if (!P::is_preempted(cpu1)) {
        return false;
      }
    }
    return true;
  });
  step.set(1);
  await_step(2);
  eventually("a waiting vCPU stops showing as preempted",
             [] { return !sleep_is_cut_short() && !P::is_preempted(cpu1); });
  P::kick(cpu1);
}

// A busy host steals around any one halt, but not around all of them.
inline void halts_are_not_stolen() {
  eventually("a halt passes without being counted as steal", [] {
    const u64 before = StealTime<M>::read_ns(cpu0);
    M::call(PVLAB_CALL_SLEEP, 20 * millisecond);
    return StealTime<M>::read_ns(cpu0) - before < 10 * millisecond;
  });
}

}  // namespace pvlab::guest::selftest
