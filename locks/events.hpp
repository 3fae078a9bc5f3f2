// What locks count. The names are Linux's wherever Linux has such a counter. docs/events.md
// describes each.
#pragma once

#include <array>

#include "types.hpp"

namespace pvlab {

// The part of a lock that an event belongs to. A lock has all of a group's events or none.
enum class EventGroup : u8 {
  backoff,
  ticket,
  out_of_turn,
  mcs,
  pending,
  queue,
  tail_loop,
  virt,
  paravirt,
  cna,
  rwlock,
  owner_yield,
  steady,
  kick_times,  // taken around a lock, by the host and the guest's driver
};

// New events go last, so that the others keep their numbers.
// In steady's names, an "expired" head has timed out, and a "wary" CPU uses test-and-set.
#define PVLAB_LOCK_EVENTS(EVENT)           \
  EVENT(lock_pending, pending)             \
  EVENT(lock_slowpath, queue)              \
  EVENT(lock_use_node2, queue)             \
  EVENT(lock_use_node3, queue)             \
  EVENT(lock_use_node4, queue)             \
  EVENT(lock_no_node, queue)               \
  EVENT(lock_tail_retry, tail_loop)        \
  EVENT(virt_test_and_set, virt)           \
  EVENT(pv_lock_stealing, paravirt)        \
  EVENT(pv_wait_node, paravirt)            \
  EVENT(pv_wait_early, paravirt)           \
  EVENT(pv_wait_early_halted, paravirt)    \
  EVENT(pv_wait_early_preempted, paravirt) \
  EVENT(pv_cascades, paravirt)             \
  EVENT(pv_cascade_waiters, paravirt)      \
  EVENT(pv_cascade_longest, paravirt)      \
  EVENT(pv_wait_head, paravirt)            \
  EVENT(pv_wait_again, paravirt)           \
  EVENT(pv_spurious_wakeup, paravirt)      \
  EVENT(pv_kick_deferred, paravirt)        \
  EVENT(pv_hash_undone, paravirt)          \
  EVENT(pv_kick_unlock, paravirt)          \
  EVENT(pv_kick_wake, kick_times)          \
  EVENT(pv_latency_kick, kick_times)       \
  EVENT(pv_latency_wake, kick_times)       \
  EVENT(pv_hash_hops, paravirt)            \
  EVENT(cna_reorder, cna)                  \
  EVENT(cna_flush, cna)                    \
  EVENT(cna_splice, cna)                   \
  EVENT(cna_splice_failed, cna)            \
  EVENT(cna_shuffle_skipped, cna)          \
  EVENT(cna_priority_kept, cna)            \
  EVENT(rwlock_read_slowpath, rwlock)      \
  EVENT(rwlock_read_in_interrupt, rwlock)  \
  EVENT(rwlock_write_slowpath, rwlock)     \
  EVENT(rwlock_write_waiting, rwlock)      \
  EVENT(yield_lock_stealing, owner_yield)  \
  EVENT(yield_to_owner, owner_yield)       \
  EVENT(yield_to_predecessor, owner_yield) \
  EVENT(yield_must_queue, owner_yield)     \
  EVENT(yield_sleepy, owner_yield)         \
  EVENT(steady_steal, steady)              \
  EVENT(steady_head_vacant, steady)        \
  EVENT(steady_queued, steady)             \
  EVENT(steady_claim, steady)              \
  EVENT(steady_yield, steady)              \
  EVENT(steady_skip, steady)               \
  EVENT(steady_late_successor, steady)     \
  EVENT(steady_head_replaced, steady)      \
  EVENT(steady_head_expired, steady)       \
  EVENT(steady_sleep, steady)              \
  EVENT(ticket_wait, ticket)               \
  EVENT(ticket_out_of_turn, out_of_turn)   \
  EVENT(ticket_overtaken, out_of_turn)     \
  EVENT(mcs_wait, mcs)                     \
  EVENT(mcs_handover, mcs)                 \
  EVENT(tas_backoff, backoff)              \
  EVENT(steady_kept_awake, steady)         \
  EVENT(steady_queued_at_once, steady)     \
  EVENT(steady_round_repeated, steady)     \
  EVENT(steady_wary, steady)

#define PVLAB_ENUMERATOR(name, group) name,
enum class Event : u8 { PVLAB_LOCK_EVENTS(PVLAB_ENUMERATOR) };
#undef PVLAB_ENUMERATOR

#define PVLAB_NAME(name, group) #name,
inline constexpr std::array event_names{PVLAB_LOCK_EVENTS(PVLAB_NAME)};
#undef PVLAB_NAME

#define PVLAB_GROUP(name, group) EventGroup::group,
inline constexpr std::array event_groups{PVLAB_LOCK_EVENTS(PVLAB_GROUP)};
#undef PVLAB_GROUP

inline constexpr std::size_t event_count = event_names.size();

// Every counter is a sum but one, which keeps the largest amount.
template <std::size_t size>
constexpr void add_event(std::array<u64, size>& counts, Event event, u64 amount) {
  u64& count = counts[static_cast<std::size_t>(event)];
  if (event != Event::pv_cascade_longest) {
    count += amount;
  } else if (amount > count) {
    count = amount;
  }
}

constexpr void add_events(std::array<u64, event_count>& counts,
                          const std::array<u64, event_count>& more) {
  for (std::size_t event = 0; event < event_count; ++event) {
    add_event(counts, static_cast<Event>(event), more[event]);
  }
}

}  // namespace pvlab
