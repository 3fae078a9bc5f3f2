#include "results.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "cell_name.hpp"
#include "field_reader.hpp"
#include "journal_line.hpp"
#include "json_view.hpp"
#include "lab/results/report/report.hpp"
#include "lab/text/quantities.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"
#include "lab/text/text_file.hpp"
#include "saved_run.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab {
namespace {

constexpr int deepest_nesting = 32;
constexpr u32 most_shards = 1'000'000;
constexpr const char* what_to_give =
    "Give a file that run, compare or sweep wrote with --format json.";

void check_depth(int depth) {
  if (depth > deepest_nesting) {
    throw InputError(
        fmt::format("it is nested more than {} deep. {}", deepest_nesting, what_to_give));
  }
}

void check_schema(const Json& head) {
  if (!head.is_object() || !head.contains("schema")) {
    throw InputError(fmt::format("it has no 'schema', so it holds no results. {}", what_to_give));
  }
  if (const u64 schema = JsonView(head)["schema"].count(); schema < 1 || schema > result_schema) {
    throw InputError(
        fmt::format("these results have schema {}, and this pvlab knows only up to schema {}. Use "
                    "a newer pvlab.",
                    schema, result_schema));
  }
}

HostFacts host_of(const JsonView& saved) {
  HostFacts host{.kernel = printable(saved["kernel"].text()),
                 .architecture = printable(saved["architecture"].text()),
                 .cpu_quota = saved["cpu_quota"].decimal()};
  if (const JsonView model = saved["cpu_model"]) {
    host.cpu_model = printable(model.text());
  }
  if (const JsonView source = saved["clock_source"]) {
    host.clock_source = printable(source.text());
  }
  host.layout = FieldReader::read<HostLayout>(saved["cpu_layout"]);
  if (!saved["cpu_list"].text().empty()) {
    host.allowed_cpus = restore_cpus(saved["cpu_list"].text());
  }
  return host;
}

SweepFacts sweep_of(const JsonView& saved) {
  SweepFacts sweep{.id = printable(saved["id"].required().text()),
                   .build = saved["build"].text(),
                   .run_count = saved["run_count"].required().count(),
                   .shard_count = saved["shard_count"].required().small_count(most_shards),
                   .shards = {}};
  for (const JsonView& shard : saved["shards"].items()) {
    sweep.shards.push_back(shard.small_count(sweep.shard_count));
  }
  return sweep;
}

void take_head(const Json& head, SavedResults& results) {
  const JsonView saved(head);
  results.head = one_line(head);
  results.title = printable(saved["title"].text());
  results.host = host_of(saved["host"]);
  results.version = printable(saved["host"]["pvlab_version"].text());
  results.interrupted = saved["interrupted"].flag();
  for (const JsonView& warning : saved["warnings"].items()) {
    results.warnings.push_back(warning.text());
  }
  if (const JsonView sweep = saved["sweep"]) {
    results.sweep = sweep_of(sweep);
  }
}

void take_run(const Json& entry, SavedResults& results) {
  reading(fmt::format("runs[{}]", results.runs.size()), [&] {
    SavedRun& run = results.runs.emplace_back(restore_run(entry));
    if (const std::string name = current_cell_name(run.measurement.scenario);
        name != run.measurement.scenario) {
      Json renamed = entry;
      renamed["scenario"] = name;
      run = restore_run(renamed);
    }
  });
}

[[noreturn]] void refuse_syntax(std::string_view text, std::size_t byte) {
  if (byte > text.size()) {
    throw InputError("it ends in the middle of its JSON, so it was cut short. Copy it again.");
  }
  const std::string_view before = text.substr(0, std::max<std::size_t>(byte, 1) - 1);
  const std::size_t start =
      before.size() - std::min<std::size_t>(before.size() - (before.rfind('\n') + 1), 20);
  throw InputError(fmt::format("line {} is not valid JSON, near {}. {} Give each file by itself.",
                               std::ranges::count(before, '\n') + 1,
                               in_quotes(split(text.substr(start, 40), '\n').front()),
                               what_to_give));
}

// Takes each run out of the tree as soon as it is whole: a tree is many times the size of its text.
void parse_document(std::string_view text, SavedResults& results) {
  using Step = Json::parse_event_t;
  bool in_runs = false;
  std::exception_ptr bad_run;  // a newer schema would explain it, and that key may come last
  const auto visit = [&](int depth, Step step, Json& value) {
    check_depth(depth);
    if (depth == 1 && step == Step::key) {
      in_runs = value == "runs";
    }
    if (!in_runs || depth != 2 || step != Step::object_end) {
      return true;
    }
    try {
      take_run(value, results);
    } catch (const InputError&) {
      bad_run = bad_run ? bad_run : std::current_exception();
    }
    return false;
  };
  Json head;
  try {
    head = Json::parse(text, visit);
  } catch (const Json::parse_error& error) {
    refuse_syntax(text, error.byte);
  } catch (const Json::out_of_range&) {
    throw InputError("a number in it is too large. Use the file as pvlab wrote it.");
  }
  check_schema(head);
  if (head["runs"] != Json::array()) {
    throw InputError(fmt::format("it has no list of 'runs'. {}", what_to_give));
  }
  if (bad_run) {
    std::rethrow_exception(bad_run);
  }
  head.erase("runs");
  take_head(head, results);
}

void parse_journal(std::string_view text, SavedResults& results) {
  const auto visit = [](int depth, Json::parse_event_t /*step*/, Json& /*value*/) {
    check_depth(depth);
    return true;
  };
  const std::vector<std::string_view> lines = split(text, '\n');
  for (const std::string_view& line : lines) {
    const Json record = is_intact(line) ? Json::parse(line, visit, false) : Json();
    if (!record.is_object()) {
      results.damaged_lines += line.empty() || &line == &lines.back() ? 0 : 1;
    } else if (record.contains("head")) {
      check_schema(record["head"]);
      take_head(record["head"], results);
    } else if (record.contains("run") && results.sweep) {
      take_run(record["run"], results);
    } else if (record.contains("warning")) {
      results.add_warning(JsonView(record)["warning"].text());
    }
  }
  if (!results.sweep) {
    throw InputError(
        "this journal's first line was damaged or edited, so its sweep is unknown. Move the "
        "file away, and run the sweep again.");
  }
  results.interrupted = true;
}

bool is_utf8(std::string_view text) {
  const std::vector<std::string_view> lines = split(text, '\n');
  return std::ranges::all_of(lines, [](std::string_view line) {
    return std::ranges::all_of(line, [](char byte) { return static_cast<u8>(byte) < 0x80; }) ||
           printable(line, LineBreaks::keep) == line;
  });
}

void parse_text(std::string_view text, SavedResults& results) {
  if (text.starts_with("\x1f\x8b") || text.starts_with("\x28\xb5\x2f\xfd") ||
      text.starts_with("\xfd\x37zXZ") || text.starts_with("PK\x03\x04")) {
    throw InputError("it is compressed. Unpack it, as in `pvlab report <(zcat FILE)`.");
  }
  // Decoding makes several copies, and the files that pvlab writes can be large.
  std::string decoded;
  if (!text.starts_with(journal_mark) && (!text.starts_with('{') || !is_utf8(text))) {
    text = decoded = decoded_text(text);
  }
  if (trim(text).empty()) {
    throw InputError(fmt::format("it is empty. {}", what_to_give));
  }
  if (text.starts_with(journal_mark)) {
    parse_journal(text, results);
  } else {
    parse_document(text, results);
  }
}

}  // namespace

void SavedResults::add_warning(const std::string& warning) {
  if (std::ranges::find(warnings, warning) == warnings.end()) {
    warnings.push_back(warning);
  }
}

bool SavedResults::has_real_runs() const {
  return std::ranges::any_of(runs, [](const SavedRun& run) {
    return run.measurement.result.config.engine != EngineKind::sim;
  });
}

bool SavedResults::mixes_builds() const {
  return std::ranges::any_of(warnings, [](const std::string& warning) {
    return warning.find(another_build) != std::string::npos ||
           warning.find(different_builds) != std::string::npos;
  });
}

SavedResults parse_results(std::string_view bytes, std::string_view file_name) {
  SavedResults results{.name = printable(file_name)};
  reading(results.name, [&] {
    parse_text(bytes, results);
    for (const SavedRun& run : results.runs) {
      if (results.sweep && run.sweep_index.value_or(~u64{0}) >= results.sweep->run_count) {
        throw InputError("a run has no valid 'sweep_index'. Use the file as pvlab wrote it.");
      }
    }
  });
  return results;
}

std::string read_results_bytes(const std::filesystem::path& path) {
  const auto refuse_unreadable = [&] {
    throw InputError(fmt::format("{} cannot be read: {}. Check the path and its permissions.",
                                 in_quotes(path.string()), describe_errno(errno)));
  };
  const int opened = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0) {
    refuse_unreadable();
  }
  const FileDescriptor file(opened, "open results");
  std::string bytes;
  std::array<char, 65'536> block{};
  struct stat facts {};
  fstat(file.get(), &facts);
  for (ssize_t got = 0; (got = read(file.get(), block.data(), block.size())) != 0;) {
    if (got < 0) {
      refuse_unreadable();
    }
    const auto size = std::max<u64>(facts.st_size, bytes.size());
    if (size > largest_results_bytes || (S_ISCHR(facts.st_mode) && size > block.size())) {
      throw InputError(fmt::format(
          "{} is endless or larger than {}, which is the limit. {}", in_quotes(path.string()),
          spell_quantity(largest_results_bytes, Unit::bytes), what_to_give));
    }
    bytes.reserve(size);
    bytes.append(block.data(), static_cast<std::size_t>(got));
  }
  return bytes;
}

SavedResults read_results(const std::filesystem::path& path) {
  return parse_results(read_results_bytes(path), path.string());
}

// An unfinished sweep's journal may have more than its JSON file, or be left from an earlier file.
SavedResults read_latest_results(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::path journal = journal_of(path);
  if (!fs::is_regular_file(journal, ignored) || fs::is_empty(journal, ignored)) {
    return read_results(path);
  }
  SavedResults unfinished = read_results(journal);
  if (!fs::exists(path, ignored) || fs::is_empty(path, ignored)) {
    return unfinished;
  }
  SavedResults named = read_results(path);
  const bool is_ahead = named.sweep && unfinished.sweep &&
                        named.sweep->id == unfinished.sweep->id &&
                        named.runs.size() < unfinished.runs.size();
  return is_ahead ? std::move(unfinished) : std::move(named);
}

}  // namespace pvlab
