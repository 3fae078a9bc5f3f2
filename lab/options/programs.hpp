// What each VM of the built-in guest runs: its workload, and its lock if the workload takes one.
#pragma once

#include <string>
#include <string_view>

#include "lab/experiment/catalogue.hpp"
#include "lab/experiment/config.hpp"

namespace pvlab {

// One SPEC for all VMs, or one for each. The workloads come first: they say which VMs need a lock,
// and in a list the others have `none`. Both throw InputError.
void read_workloads(Config& config, std::string_view text);
void read_locks(Config& config, std::string_view text);
// These then replace the choice of every VM but the first.
void read_neighbour_workload(Config& config, std::string_view spec);
void read_neighbour_lock(Config& config, std::string_view spec);
// Throws InputError if a workload's parameters do not fit each other or --lines.
void check_workloads(const Config& config);
// In all VMs together.
u32 count_locks(const Config& config);

std::string spell_workloads(const Config& config);
std::string spell_locks(const Config& config);
// A user's file is held to its present content.
std::string spell_pinned_locks(const Config& config);

bool measures(const VmProgram& program, Subject subject);
// In any of the VMs. An image measures nothing that pvlab knows of.
bool measures(const Config& config, Subject subject);

}  // namespace pvlab
