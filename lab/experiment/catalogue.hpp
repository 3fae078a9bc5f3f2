// The locks and workloads, as their own declarations describe them.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "guest/workloads/subject.hpp"
#include "locks/parameter.hpp"
#include "locks/queue_head.hpp"

namespace pvlab {

using guest::Subject;

struct CatalogueParameter {
  ParameterInfo info;
  u64 default_value = 0;
};

struct CatalogueEntry {
  std::string name;
  std::string summary;
  std::vector<CatalogueParameter> parameters;
  QueueHead head = QueueHead::never;  // of a lock
  u32 min_vcpus = 1;                  // of a workload
  Subject subject = Subject::lock;    // of a workload
  std::string preset_of;  // the workload whose loop and parameters it has, if that is another
};

using Catalogue = std::span<const CatalogueEntry>;

Catalogue lock_catalogue();
Catalogue workload_catalogue();

// By Event. It has room to spare, so that a new event does not rebuild all that handles results.
using EventTotals = std::array<u64, 128>;
std::span<const char* const> lock_event_names();
void add_lock_events(EventTotals& totals, std::span<const u64> more);

}  // namespace pvlab
