// A sweep's results on the disk: a journal while it is unfinished, and then only the JSON file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "journal_file.hpp"
#include "lab/results/saved/results.hpp"
#include "reuse.hpp"
#include "sweep_plan.hpp"

namespace pvlab {

enum class Resumption : u8 {
  careful,  // refuses results of another build, and real ones of another host
  forced,
  restart,  // discards any sweep's results
};

class SweepStore {
 public:
  // Takes over what an earlier command left at `results`. Throws InputError, having changed
  // nothing, if that is anything but this shard of this plan.
  SweepStore(const std::filesystem::path& results, const SweepPlan& plan, Shard shard,
             Resumption resumption);

  [[nodiscard]] const std::vector<std::size_t>& pending() const { return pending_; }
  [[nodiscard]] std::size_t own_run_count() const { return own_runs_.size(); }
  // Whether the JSON file was whole at the start. It then needs no writing.
  [[nodiscard]] bool was_finished() const { return was_finished_; }
  [[nodiscard]] u64 damaged_lines() const { return damaged_lines_; }

  // Takes what journal_lines_for() made. Throws HostError.
  void add(std::string_view lines) { journal_.append(lines); }
  // Saves those that are pending, and returns how many they were. Throws HostError.
  std::size_t adopt(const ReusedRuns& runs);
  // Everything so far, in the plan's order.
  [[nodiscard]] SavedResults collect() const;
  // Once the JSON file has every run.
  void drop_journal() { journal_.remove(); }
  // Throws InputError if something else has been put in the JSON file's place.
  void check_results_file() const;

 private:
  [[nodiscard]] std::optional<SavedResults> read_results_file() const;
  [[nodiscard]] std::optional<SavedResults> read_journal();
  void check_same_sweep(const SavedResults& found) const;
  [[nodiscard]] std::optional<std::string> other_origin(const SavedResults& found) const;
  void resume(const std::optional<SavedResults>& file, const std::optional<SavedResults>& journal,
              Resumption resumption);

  std::filesystem::path results_;
  SavedResults fresh_;  // without runs
  std::vector<std::size_t> own_runs_;
  std::vector<std::size_t> pending_;
  JournalFile journal_;
  std::size_t whole_line_bytes_ = 0;
  u64 damaged_lines_ = 0;
  bool was_finished_ = false;
};

// Of this program.
std::string build_id();
// The run, after any warnings that its engine gave.
std::string journal_lines_for(const Measurement& run, std::size_t index);

}  // namespace pvlab
