// The inverse of run_entry(). It opens no file and needs no lock or profile that the run used.
#pragma once

#include "lab/results/report/run_entry.hpp"
#include "results.hpp"

namespace pvlab {

inline constexpr const char* sweep_index_key = "sweep_index";
inline constexpr const char* run_warnings_key = "warnings";

// Both throw InputError.
SavedRun restore_run(const Json& entry);
// From a list such as 0,2-3, of CPUs that need not exist here.
std::vector<HostCpu> restore_cpus(std::string_view list);

}  // namespace pvlab
