#include <array>

#include "locks/types.hpp"
#include "tests/bench/harness/group.hpp"
#include "tests/bench/harness/microbenchmark.hpp"
#include "tests/bench/locks/lock_calls.h"

namespace pvlab::bench {
namespace {

constexpr std::size_t rounds = 31;
constexpr Target within_3_percent = at_most(1.03);

template <void (*Acquire)(void*), void (*Release)(void*)>
[[gnu::aligned(64)]] void lock_and_unlock(benchmark::State& state) {
  alignas(cache_line_bytes) std::array<std::byte, cache_line_bytes> lock{};
  for ([[maybe_unused]] const auto iteration : state) {
    Acquire(lock.data());
    Release(lock.data());
  }
}

Comparisons measure() {
  const std::vector<Samples> tas = interleave<double>(
      rounds, {microbenchmark(lock_and_unlock<own_tas_acquire, own_tas_release>),
               microbenchmark(lock_and_unlock<peer_fas_acquire, peer_fas_release>),
               microbenchmark(lock_and_unlock<peer_cas_acquire, peer_cas_release>)});
  const std::vector<Samples> ticket = interleave<double>(
      rounds, {microbenchmark(lock_and_unlock<own_ticket_acquire, own_ticket_release>),
               microbenchmark(lock_and_unlock<peer_ticket_acquire, peer_ticket_release>)});
  const std::vector<Samples> mcs = interleave<double>(
      rounds, {microbenchmark(lock_and_unlock<own_mcs_acquire, own_mcs_release>),
               microbenchmark(lock_and_unlock<peer_mcs_acquire, peer_mcs_release>)});

  // CK has two test-and-set locks, and the peer is the faster.
  const bool fas_wins = median(tas[1]) < median(tas[2]);
  return {
      {"uncontended tas", "ns", tas[0], fas_wins ? "ck_spinlock_fas" : "ck_spinlock_cas",
       tas[fas_wins ? 1 : 2], within_3_percent},
      {"uncontended ticket", "ns", ticket[0], "ck_spinlock_ticket", ticket[1], within_3_percent},
      {"uncontended mcs", "ns", mcs[0], "ck_spinlock_mcs", mcs[1], within_3_percent}};
}

const Registration registration("locks", "Uncontended locks against Concurrency Kit's", measure);

}  // namespace
}  // namespace pvlab::bench
