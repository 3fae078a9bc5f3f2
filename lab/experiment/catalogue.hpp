// The locks and workloads, as their own declarations describe them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "guest/workloads/workload.hpp"
#include "locks/lock.hpp"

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

}  // namespace pvlab
