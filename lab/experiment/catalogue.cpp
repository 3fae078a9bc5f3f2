#include "catalogue.hpp"

#include "guest/workloads/all.hpp"
#include "locks/native_platform.hpp"

namespace pvlab {
namespace {

template <class T>
CatalogueEntry entry_for() {
  CatalogueEntry entry{T::info.name, T::info.summary};
  if constexpr (Tunable<T>) {
    const typename T::Settings defaults{};
    for (const auto& parameter : T::Settings::parameters()) {
      entry.parameters.push_back({parameter.info, defaults.*parameter.member});
    }
  }
  return entry;
}

}  // namespace

Catalogue lock_catalogue() {
  static const std::vector<CatalogueEntry> locks = [] {
    std::vector<CatalogueEntry> entries;
    AllLocks<NativePlatform>::for_each(
        [&]<class L>() { entries.emplace_back(entry_for<L>()).head = L::info.head; });
    return entries;
  }();
  return locks;
}

Catalogue workload_catalogue() {
  static const std::vector<CatalogueEntry> workloads = [] {
    std::vector<CatalogueEntry> entries;
    guest::AllWorkloads::for_each([&]<class W>() {
      CatalogueEntry& entry = entries.emplace_back(entry_for<W>());
      entry.min_vcpus = W::info.min_vcpus;
      entry.subject = W::info.subject;
      using Loop = typename guest::LoopOf<W>::type;
      entry.preset_of = std::is_same_v<W, Loop> ? "" : Loop::info.name;
    });
    return entries;
  }();
  return workloads;
}

static_assert(event_count <= EventTotals().size());

std::span<const char* const> lock_event_names() { return event_names; }

void add_lock_events(EventTotals& totals, std::span<const u64> more) {
  for (std::size_t event = 0; event < event_count; ++event) {
    add_event(totals, static_cast<Event>(event), more[event]);
  }
}

}  // namespace pvlab
