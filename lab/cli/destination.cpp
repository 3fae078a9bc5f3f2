#include "destination.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "lab/results/html/results_page.hpp"
#include "lab/results/report/conclusion.hpp"
#include "lab/results/saved/lock_name.hpp"
#include "lab/text/names.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

// In the order of Format.
std::vector<std::string> format_names(Destination::Formats formats) {
  std::vector<std::string> names{"table", "json", "csv"};
  if (formats != Destination::Formats::plain) {
    names.emplace_back("html");
  }
  if (formats == Destination::Formats::all) {
    names.emplace_back("mail");
  }
  return names;
}

Destination::Format implied_by(const std::filesystem::path& path) {
  using Format = Destination::Format;
  const std::string extension = lowercase(path.extension().string());
  return extension == ".json"                          ? Format::json
         : extension == ".csv"                         ? Format::csv
         : extension == ".html" || extension == ".htm" ? Format::html
                                                       : Format::table;
}

std::string own_command_line() {
  std::ifstream words("/proc/self/cmdline");
  std::string word;
  std::getline(words, word, '\0');
  std::string command = "pvlab";
  while (std::getline(words, word, '\0')) {
    command += " " + shell_word(word);
  }
  return command;
}

}  // namespace

std::vector<CommandOption> Destination::options(Formats formats) {
  std::vector<CommandOption> options{
      {"format", join(format_names(formats), "|"), "The report's format; by default a table"},
      {"output", "FILE",
       "Write the report here; by default to standard output.\n"
       "An ending such as .json implies the format"}};
  if (formats == Formats::all) {
    options.front().help += ".\nmail is plain text in 72 columns, with speed-ups and the command";
    options.push_back(
        {"reference", "LOCK", "What mail's speed-ups are against; by default the first lock"});
  }
  for (CommandOption& option : options) {
    option.topic = Topic::output;
  }
  return options;
}

Destination::Destination(const TextOptions& options, Formats formats) {
  const auto output = options.values.find("output");
  if (output != options.values.end() && output->second != "-") {
    const std::filesystem::path path = output->second;
    file_.emplace(path);
    format_ = implied_by(path);
  }
  if (const auto format = options.values.find("format"); format != options.values.end()) {
    format_ = static_cast<Format>(reading("--format", [&] {
      return index_of_name(format->second, format_names(formats), "format");
    }));
  }
  if (format_ == Format::html && formats == Formats::plain) {
    throw InputError(
        "--output: this command writes no HTML. Choose another ending, or a --format.");
  }
  if (const auto reference = options.values.find("reference"); reference != options.values.end()) {
    if (format_ != Format::mail && !options.values.contains("cells")) {
      throw InputError(
          "--reference is for --format mail, or for report's --cells. Add one, or leave it out.");
    }
    reference_ = reference->second;
  }
}

std::string Destination::reference_among(const std::vector<std::string>& names) const {
  std::vector<std::string> distinct;
  for (const std::string& name : names) {
    if (std::ranges::find(distinct, name) == distinct.end()) {
      distinct.push_back(name);
    }
  }
  return reference_.empty()
             ? ""
             : reading("--reference", [&] { return lock_named(reference_, distinct); });
}

void Destination::tell_conclusion(const Report& report) const {
  if (file_) {
    write_notice(render_conclusion(report, page_width));
  }
}

void Destination::write(const Report& report, ResultsAre results) const {
  if (format_ == Format::html) {
    write_page(html::results_page(report), report.host);
    return;
  }
  if (format_ == Format::mail) {
    std::vector<std::string> names;
    for (const ScenarioSummary& scenario : report.scenarios) {
      std::ranges::transform(scenario.contenders, std::back_inserter(names), &Contender::name);
    }
    write_mail(
        render_mail(report, results == ResultsAre::live ? reference_ : reference_among(names)),
        report, results);
    return;
  }
  const Colour colour = file_ ? Colour::off : colour_for(STDOUT_FILENO);
  write_text(format_ == Format::json  ? render_json(report)
             : format_ == Format::csv ? render_csv(report)
                                      : render_table(report, colour));
}

void Destination::write_mail(const std::string& body, const Report& report,
                             ResultsAre results) const {
  write_text(body + mail_signature(report, own_command_line(), results));
}

void Destination::write_page(const html::Page& page, const HostFacts& host) const {
  write_text(html::render_page(page, host, own_command_line()));
}

void Destination::write_text(std::string_view text) const {
  if (file_) {
    file_->write(text);
    file_->announce("Output");
  } else {
    write_result(text);
  }
}

}  // namespace pvlab
