// Results as they come back from a file. docs/sweeps.md describes the formats.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lab/results/report/host_facts.hpp"
#include "lab/runs/batch.hpp"

namespace pvlab {

// What a run was asked to do, but for its lock and its seed, by the keys of the JSON's `config`.
// Defaults are left out, so that an option that a later release adds makes no difference.
using Conditions = std::map<std::string, std::string>;
// In place of a time that pvlab chose.
inline constexpr const char* chosen_time_condition = "chosen";

struct SavedRun {
  Measurement measurement;
  std::string entry;  // its JSON, on one line, with any keys that this pvlab does not know
  Conditions conditions;
  std::optional<u64> sweep_index;
};

struct SweepFacts {
  std::string id;     // of its plan
  std::string build;  // of the program that ran it
  u64 run_count = 0;  // over all shards
  u32 shard_count = 1;
  std::vector<u32> shards{1};  // those that these results hold, from 1
};

struct SavedResults {
  std::string name;         // for messages
  std::string head = "{}";  // as JSON, the top-level keys but for `runs`
  std::string title;
  HostFacts host;
  std::string version;  // of the pvlab that wrote them
  std::optional<SweepFacts> sweep;
  bool interrupted = false;
  std::vector<std::string> warnings;
  std::vector<SavedRun> runs;
  u64 damaged_lines = 0;  // of a journal; an unfinished last line does not count

  void add_warning(const std::string& warning);
  [[nodiscard]] bool has_real_runs() const;
  [[nodiscard]] bool mixes_builds() const;
};

// Results name one build, and only a warning with these words tells of others.
inline constexpr const char* another_build = "another build of pvlab";
inline constexpr const char* different_builds = "different builds of pvlab";

inline constexpr u64 largest_results_bytes = u64{8} << 30U;

// All throw InputError. They take the JSON of run, compare and sweep, or a sweep's journal.
SavedResults parse_results(std::string_view bytes, std::string_view file_name);
// A pipe will do, and "-" is standard input.
std::string read_results_bytes(const std::filesystem::path& path);
SavedResults read_results(const std::filesystem::path& path);
// Those of the journal beside the file, if an unfinished sweep has got further there.
SavedResults read_latest_results(const std::filesystem::path& path);

}  // namespace pvlab
