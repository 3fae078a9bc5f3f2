#include "order.hpp"

#include <algorithm>
#include <tuple>

namespace pvlab {
namespace {

template <class Entry, class Key>
void sort_by(std::vector<Entry>& entries, Key key) {
  std::sort(entries.begin(), entries.end(),
            [&](const Entry& a, const Entry& b) { return key(a) < key(b); });
}

template <class Entry, class Key, class Value>
std::span<const Entry> those_with(const std::vector<Entry>& entries, Key key, Value value) {
  const auto first = std::partition_point(entries.begin(), entries.end(),
                                          [&](const Entry& entry) { return key(entry) < value; });
  return {first, std::partition_point(first, entries.end(),
                                      [&](const Entry& entry) { return key(entry) == value; })};
}

// The exit that ends a slice is booked as a spell of its own.
void join_spells(std::vector<Spell>& spells) {
  std::vector<Spell> joined;
  for (Spell spell : spells) {
    if (!joined.empty() && joined.back().vcpu == spell.vcpu &&
        joined.back().state == VcpuState::runnable && spell.state == VcpuState::runnable &&
        joined.back().time.end == spell.time.start) {
      spell.time.start = joined.back().time.start;
      joined.pop_back();
    }
    joined.push_back(spell);
  }
  spells = std::move(joined);
}

}  // namespace

void put_in_order(History& history) {
  sort_by(history.spells,
          [](const Spell& spell) { return std::pair(spell.vcpu, spell.time.start); });
  join_spells(history.spells);
  sort_by(history.signals, [](const Signal& signal) {
    return std::tuple(signal.time, signal.sender, signal.target, signal.kind);
  });
  sort_by(history.uses, [](const LockUse& use) {
    return std::tuple(use.vcpu, use.context, use.requested, use.released, ~use.ordinal);
  });
  history.uses.erase(
      std::unique(history.uses.begin(), history.uses.end(),
                  [](const LockUse& kept, const LockUse& next) {
                    return kept.shares_track_with(next) &&
                           (next.requested < kept.released || next.requested == kept.requested);
                  }),
      history.uses.end());
}

std::span<const Spell> spells_of(const History& history, VcpuId vcpu) {
  return those_with(
      history.spells, [](const Spell& spell) { return spell.vcpu; }, vcpu);
}

std::span<const LockUse> uses_of(const History& history, VcpuId vcpu, Context context) {
  return those_with(
      history.uses, [](const LockUse& use) { return std::pair(use.vcpu, use.context); },
      std::pair(vcpu, context));
}

}  // namespace pvlab
