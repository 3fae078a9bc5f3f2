#include "destination.hpp"

#include <unistd.h>

#include "streams.hpp"
#include "vmm/options/names.hpp"
#include "vmm/options/spec.hpp"
#include "vmm/options/text.hpp"

namespace pvlab {
namespace {

// In the order of Format.
std::vector<std::string> format_names() { return {"table", "json", "csv"}; }

}  // namespace

std::vector<CommandOption> Destination::options() {
  return {{"format", join(format_names(), "|"), "The report's format; by default a table"},
          {"output", "FILE", "Write the report here; .json or .csv implies the format"}};
}

Destination::Destination(const TextOptions& options) {
  const auto output = options.values.find("output");
  if (output != options.values.end() && output->second != "-") {
    const std::filesystem::path path = output->second;
    if (std::error_code ignored; options.image && equivalent(path, options.image->path, ignored)) {
      throw InputError("--output names the image, and would overwrite it. Choose another file.");
    }
    file_.emplace(path);
    const std::string extension = lowercase(path.extension().string());
    format_ = extension == ".json" ? Format::json : extension == ".csv" ? Format::csv : format_;
  }
  if (const auto format = options.values.find("format"); format != options.values.end()) {
    format_ = static_cast<Format>(reading(
        "--format", [&] { return index_of_name(format->second, format_names(), "format"); }));
  }
}

void Destination::write(const Report& report) const {
  const Colour colour = file_ ? Colour::off : colour_for(STDOUT_FILENO);
  write_text(format_ == Format::json  ? render_json(report)
             : format_ == Format::csv ? render_csv(report)
                                      : render_table(report, colour));
}

void Destination::write_text(std::string_view text) const {
  if (file_) {
    file_->write(text);
  } else {
    write_result(text);
  }
}

}  // namespace pvlab
