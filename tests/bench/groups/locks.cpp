#include <algorithm>
#include <array>

#include "locks/types.hpp"
#include "tests/bench/harness/group.hpp"
#include "tests/bench/harness/microbenchmark.hpp"
#include "tests/bench/locks/lock_calls.h"

namespace pvlab::bench::locks_group {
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

template <void (*Pairs)(void*, int)>
void inlined_pairs(benchmark::State& state) {
  constexpr int batch = 1000;
  alignas(cache_line_bytes) std::array<std::byte, cache_line_bytes> lock{};
  while (state.KeepRunningBatch(batch)) {
    Pairs(lock.data(), batch);
  }
}

using Body = void (*)(benchmark::State&);

struct Peer {
  const char* name;
  Body body;
};

// Where CK has several locks of a kind, the peer is the fastest.
Comparison compare(const char* figure, Body own, const std::vector<Peer>& peers) {
  std::vector<std::function<double()>> contenders{microbenchmark(own)};
  for (const Peer& peer : peers) {
    contenders.push_back(microbenchmark(peer.body));
  }
  const std::vector<Samples> times = interleave(rounds, contenders);
  const auto fastest = std::min_element(
      times.begin() + 1, times.end(),
      [](const Samples& left, const Samples& right) { return median(left) < median(right); });
  return {figure,          "ns", times[0], peers[fastest - times.begin() - 1].name, *fastest,
          within_3_percent};
}

Comparisons measure() {
  return {
      compare("uncontended tas, inlined", inlined_pairs<own_tas_pairs>,
              {{"ck_spinlock_fas", inlined_pairs<peer_fas_pairs>},
               {"ck_spinlock_cas", inlined_pairs<peer_cas_pairs>}}),
      compare("uncontended ticket, inlined", inlined_pairs<own_ticket_pairs>,
              {{"ck_spinlock_ticket", inlined_pairs<peer_ticket_pairs>}}),
      compare("uncontended mcs, inlined", inlined_pairs<own_mcs_pairs>,
              {{"ck_spinlock_mcs", inlined_pairs<peer_mcs_pairs>}}),
      compare("uncontended tas, called", lock_and_unlock<own_tas_acquire, own_tas_release>,
              {{"ck_spinlock_fas", lock_and_unlock<peer_fas_acquire, peer_fas_release>},
               {"ck_spinlock_cas", lock_and_unlock<peer_cas_acquire, peer_cas_release>}}),
      compare("uncontended ticket, called", lock_and_unlock<own_ticket_acquire, own_ticket_release>,
              {{"ck_spinlock_ticket", lock_and_unlock<peer_ticket_acquire, peer_ticket_release>}}),
      compare("uncontended mcs, called", lock_and_unlock<own_mcs_acquire, own_mcs_release>,
              {{"ck_spinlock_mcs", lock_and_unlock<peer_mcs_acquire, peer_mcs_release>}})};
}

const Registration registration("locks", "Uncontended locks against Concurrency Kit's", measure);

}  // namespace
}  // namespace pvlab::bench::locks_group
