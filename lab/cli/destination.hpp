// Where a report goes, and in which format: --format and --output.
#pragma once

#include <optional>
#include <vector>

#include "command.hpp"
#include "lab/results/report/report.hpp"
#include "output_file.hpp"

namespace pvlab {

namespace html {
struct Page;
}

class Destination {
 public:
  enum class Format : u8 { table, json, csv, html };
  // Whether the command has a page to write.
  enum class Html : bool { refused, offered };

  static std::vector<CommandOption> options(Html html = Html::refused);

  // Throws InputError.
  explicit Destination(const TextOptions& options, Html html = Html::refused);

  [[nodiscard]] bool is_table_on_stdout() const { return !file_ && format_ == Format::table; }
  [[nodiscard]] bool is_data_on_stdout() const { return !file_ && format_ != Format::table; }
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] bool is_file() const { return file_.has_value(); }
  // All throw HostError, and replace what a file held.
  void write(const Report& report) const;
  void write_page(const html::Page& page, const HostFacts& host) const;
  void write_text(std::string_view text) const;

 private:
  Format format_ = Format::table;
  std::optional<OutputFile> file_;
};

}  // namespace pvlab
