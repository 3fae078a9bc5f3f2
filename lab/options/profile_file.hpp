// A machine profile as TOML. docs/machines.md describes the format.
#pragma once

#include <map>
#include <string>

#include "lab/experiment/machine_profile.hpp"
#include "lab/text/toml_file.hpp"

namespace pvlab {

inline constexpr u32 profile_schema = 1;

// Leaves the name empty. Throws InputError.
MachineProfile profile_from_toml(const TomlValue& file);

// `notes` become comments beside the keys that they are filed under, such as "transfer-within".
std::string profile_as_toml(const MachineProfile& profile,
                            const std::map<std::string, std::string>& notes = {});

}  // namespace pvlab
