#include "saved_output.hpp"

#include <unistd.h>

#include <algorithm>

#include "lab/results/report/cells.hpp"
#include "lab/results/report/mail.hpp"
#include "lab/results/saved/documents.hpp"
#include "lab/results/saved/lock_name.hpp"
#include "lab/text/names.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

bool asks_for_mail(const TextOptions& options) {
  const auto format = options.values.find("format");
  if (format == options.values.end()) {
    return false;
  }
  const std::string placeholder = SavedOutput::options().front().placeholder;
  const std::vector<std::string_view> parts = split(placeholder, '|');
  const std::vector<std::string> names(parts.begin(), parts.end());
  return names[reading("--format",
                       [&] { return index_of_name(format->second, names, "format"); })] == "mail";
}

TextOptions as_table_if(bool condition, TextOptions options) {
  if (condition) {
    options.values["format"] = "table";
  }
  return options;
}

}  // namespace

std::vector<CommandOption> SavedOutput::options() {
  std::vector<CommandOption> options = Destination::options(Destination::Html::offered);
  options.front().placeholder += "|mail";
  options.front().help += "; mail fits 72 columns";
  options.push_back(
      {"reference", "LOCK", "What mail's speed-ups are against; by default the first lock"});
  return options;
}

SavedOutput::SavedOutput(const TextOptions& options)
    : for_mail_(asks_for_mail(options)),
      destination_(as_table_if(for_mail_, options), Destination::Html::offered) {
  const bool for_cells = options.values.contains("cells");
  if (for_cells && (for_mail_ || destination_.format() == Destination::Format::html)) {
    throw InputError("--cells has no form in this format. Use table, json or csv.");
  }
  if (const auto reference = options.values.find("reference"); reference != options.values.end()) {
    if (!for_mail_ && !for_cells) {
      throw InputError(
          "--reference is for --format mail, or for report's --cells. Add one, or leave it out.");
    }
    reference_ = reference->second;
  }
}

std::string SavedOutput::reference_in(const Report& report) const {
  std::vector<std::string> names;
  for (const ScenarioSummary& scenario : report.scenarios) {
    for (const Contender& contender : scenario.contenders) {
      if (std::ranges::find(names, contender.name) == names.end()) {
        names.push_back(contender.name);
      }
    }
  }
  return reference_.empty() ? ""
                            : reading("--reference", [&] { return lock_named(reference_, names); });
}

void SavedOutput::write(const SavedReport& stored) const {
  if (for_mail_) {
    destination_.write_text(render_mail(stored.report(), reference_in(stored.report())));
  } else if (is_json()) {
    destination_.write_text(render_saved_json(stored));
  } else if (destination_.format() == Destination::Format::csv) {
    destination_.write_text(render_saved_csv(stored));
  } else {
    destination_.write(stored.report());
  }
}

void SavedOutput::write_changes(const SavedReport& stored, std::span<const Change> changes,
                                double threshold) const {
  if (is_json()) {
    destination_.write_text(render_saved_json(stored, changes));
  } else if (destination_.format() == Destination::Format::csv) {
    destination_.write_text(render_changes_csv(changes));
  } else if (destination_.format() == Destination::Format::table) {
    const bool plain = for_mail_ || destination_.is_file();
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
  if (!reference_.empty()) {
    reference = reading("--reference", [&] { return lock_named(reference_, names); });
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
