#include "sweep_reuse.hpp"

#include <fmt/core.h>

#include "in_folder_of.hpp"
#include "lab/results/saved/journal_line.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"
#include "lab/tools/sweep/sweep_store.hpp"
#include "output_file.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

namespace fs = std::filesystem;

std::span<const std::string> reused_files(const TextOptions& options) {
  const auto given = options.repeated.find("reuse");
  return given == options.repeated.end() ? std::span<const std::string>() : given->second;
}

}  // namespace

void protect_reused_files(const TextOptions& options, const fs::path& written) {
  for (const std::string& file : reused_files(options)) {
    // An unfinished sweep may have only its journal.
    if (is_same_file(file, written) || is_same_file(file, journal_of(written)) ||
        is_same_file(journal_of(file), written) ||
        is_same_file(journal_of(file), journal_of(written))) {
      throw InputError(fmt::format(
          "--reuse names {}, which this sweep would write. Choose another --output; to go on with "
          "that file, leave out --reuse.",
          in_quotes(file)));
    }
  }
}

ReusedRuns read_reused_runs(const TextOptions& options, const fs::path& sweep_file,
                            const SweepPlan& plan, Shard shard) {
  ReusedRuns all;
  for (const std::string& file : reused_files(options)) {
    reading("--reuse", [&] {
      const SavedResults earlier = read_latest_results(file);
      if (earlier.damaged_lines > 0) {
        write_warning(fmt::format("{} has {}. Any runs that they held are made again.",
                                  earlier.name, counted(earlier.damaged_lines, "damaged line")));
      }
      const InFolderOf folder(sweep_file);
      ReusedRuns found = reusable_runs(plan, shard, earlier, build_id());
      if (found.empty()) {
        write_warning(fmt::format(
            "{} has none of these runs. Only a simulated run with the same options, seed, profile "
            "and lock is reused.",
            earlier.name));
      }
      all.merge(found);
    });
  }
  return all;
}

}  // namespace pvlab
