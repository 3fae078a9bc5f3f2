#include "destination.hpp"

#include <unistd.h>

#include <fstream>

#include "lab/results/html/results_page.hpp"
#include "lab/text/names.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

// In the order of Format.
std::vector<std::string> format_names(Destination::Html html) {
  std::vector<std::string> names{"table", "json", "csv"};
  if (html == Destination::Html::offered) {
    names.emplace_back("html");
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

std::vector<CommandOption> Destination::options(Html html) {
  return {{"format", join(format_names(html), "|"), "The report's format; by default a table"},
          {"output", "FILE", "Write the report here; an ending such as .json implies the format"}};
}

Destination::Destination(const TextOptions& options, Html html) {
  const auto output = options.values.find("output");
  if (output != options.values.end() && output->second != "-") {
    const std::filesystem::path path = output->second;
    if (std::error_code ignored; options.image && equivalent(path, options.image->path, ignored)) {
      throw InputError("--output names the image, and would overwrite it. Choose another file.");
    }
    file_.emplace(path);
    format_ = implied_by(path);
  }
  if (const auto format = options.values.find("format"); format != options.values.end()) {
    format_ = static_cast<Format>(reading(
        "--format", [&] { return index_of_name(format->second, format_names(html), "format"); }));
  }
  if (format_ == Format::html && html == Html::refused) {
    throw InputError(
        "--output: this command writes no HTML. Choose another ending, or a --format.");
  }
}

void Destination::write(const Report& report) const {
  if (format_ == Format::html) {
    write_page(html::results_page(report), report.host);
    return;
  }
  const Colour colour = file_ ? Colour::off : colour_for(STDOUT_FILENO);
  write_text(format_ == Format::json  ? render_json(report)
             : format_ == Format::csv ? render_csv(report)
                                      : render_table(report, colour));
}

void Destination::write_page(const html::Page& page, const HostFacts& host) const {
  write_text(html::render_page(page, host, own_command_line()));
}

void Destination::write_text(std::string_view text) const {
  if (file_) {
    file_->write(text);
  } else {
    write_result(text);
  }
}

}  // namespace pvlab
