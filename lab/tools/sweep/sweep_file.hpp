// A sweep file, taken apart but not yet checked against the options. docs/sweeps.md describes it.
#pragma once

#include <string>
#include <vector>

#include "lab/text/toml_file.hpp"

namespace pvlab {

inline constexpr u32 sweep_schema = 1;
// The one key that is no option: vCPUs over all VMs, for each CPU.
inline constexpr const char* overcommit_key = "overcommit";

struct AxisValue {
  enum class Source : bool { file, command_line };

  std::string text;  // as an option would take it; empty leaves the option out
  std::string place;
  Source source = Source::file;
};

struct Axis {
  std::string option;
  std::vector<AxisValue> values;
};

struct SweepGroup {
  std::string title;
  std::string place;
  std::vector<Axis> axes;  // its own and the file's, in the order of the options
};

struct SweepFile {
  std::string name;
  std::string title;
  std::vector<SweepGroup> groups;  // without [[group]] tables, the file is one
};

// Throws InputError.
SweepFile sweep_from_toml(const TomlValue& file);

}  // namespace pvlab
