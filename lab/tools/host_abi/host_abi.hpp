// What the host's KVM offers of its own paravirtual ABI, against what works.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "locks/types.hpp"

namespace pvlab::host_abi {

enum class FeatureState : u8 {
  works,     // the effect was seen
  accepted,  // the call succeeds, but this host gives no way to see its effect
  broken,
  untested,  // the probe could not set up its scene
};

struct Observation {
  FeatureState state;
  std::string evidence;
};

struct Finding {
  std::string feature;
  bool offered;  // by CPUID, as a guest reads it
  Observation observed;
};

struct Settings {
  std::filesystem::path kvm_device = "/dev/kvm";
  // Makes KVM refuse every feature. That is the control: no probe may then find one that works.
  bool withhold_features = false;
};

std::vector<std::string> feature_names();

// Runs guests in ring 0, each under a time limit. Throws HostError if not even CPUID can be read.
Finding probe(const std::string& feature, const Settings& settings);

}  // namespace pvlab::host_abi
