#include "saved_output.hpp"

#include <unistd.h>

#include "lab/results/report/cells.hpp"
#include "lab/results/saved/documents.hpp"
#include "lab/results/saved/lock_name.hpp"
#include "lab/text/spec.hpp"
#include "streams.hpp"

namespace pvlab {

SavedOutput::SavedOutput(const TextOptions& options)
    : destination_(options, Destination::Formats::all) {
  if (options.values.contains("cells") && (destination_.format() == Destination::Format::mail ||
                                           destination_.format() == Destination::Format::html)) {
    throw InputError("--cells has no form in this format. Use table, json or csv.");
  }
}

void SavedOutput::write(const SavedReport& stored) const {
  tell_conclusion(stored);
  if (is_json()) {
    destination_.write_text(render_saved_json(stored));
  } else if (destination_.format() == Destination::Format::csv) {
    destination_.write_text(render_saved_csv(stored));
  } else {
    destination_.write(stored.report(), ResultsAre::saved);
  }
}

void SavedOutput::write_changes(const SavedReport& stored, std::span<const Change> changes,
                                double threshold) const {
  if (is_json()) {
    destination_.write_text(render_saved_json(stored, changes));
  } else if (destination_.format() == Destination::Format::csv) {
    destination_.write_text(render_changes_csv(changes));
  } else if (destination_.format() == Destination::Format::mail) {
    destination_.write_mail(render_changes(changes, threshold, Colour::off), stored.report(),
                            ResultsAre::saved);
  } else if (destination_.format() == Destination::Format::table) {
    const bool plain = destination_.is_file();
    destination_.write_text(
        render_changes(changes, threshold, plain ? Colour::off : colour_for(STDOUT_FILENO)));
  } else {
    throw InputError("--baseline has no form in this format. Use table, mail, json or csv.");
  }
}

void SavedOutput::write_cells(const SavedReport& stored, const std::string& lock) const {
  const Report report = stored.report();
  const std::vector<std::string> names = locks_in(report.scenarios);
  if (names.empty()) {
    throw InputError("--cells: these results have no run of a lock. Leave it out to see them.");
  }
  std::optional<std::string> reference;
  if (std::string name = destination_.reference_among(names); !name.empty()) {
    reference = std::move(name);
  }
  const LockCells cells = cells_of(
      report.scenarios, reading("--cells", [&] { return lock_named(lock, names); }), reference);
  if (reference && !cells.has_neighbours()) {
    throw InputError(
        "--reference is for cells whose neighbour VM has another lock, and there are none. Leave "
        "it out, or set neighbour-lock in the sweep file.");
  }
  if (is_json()) {
    destination_.write_text(render_cells_json(report, cells));
  } else if (destination_.format() == Destination::Format::csv) {
    destination_.write_text(render_cells_csv(cells));
  } else {
    destination_.write_text(render_cells_table(
        report, cells, destination_.is_file() ? Colour::off : colour_for(STDOUT_FILENO)));
  }
}

}  // namespace pvlab
