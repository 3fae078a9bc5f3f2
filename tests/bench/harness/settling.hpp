// Holds the default figures of random overcommitted runs against runs ten times as long.
#pragma once

#include "comparison.hpp"
#include "lab/options/resolve.hpp"
#include "locks/random.hpp"

namespace pvlab::bench {

// Every real lock in turn, with a slice of 0.5 to 24 ms, 2 to 4 VMs and a think of up to 50 us.
TextOptions random_overcommit(Random& random, std::size_t index);

// Prints each run that is unsettled, wrong or fails, with its command.
Comparisons judge_settling(const std::string& name, const std::vector<TextOptions>& runs);

}  // namespace pvlab::bench
