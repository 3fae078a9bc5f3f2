// Where a report goes, and in which format: --format, --output and --reference.
#pragma once

#include <optional>
#include <vector>

#include "command.hpp"
#include "lab/results/report/mail.hpp"
#include "output_file.hpp"

namespace pvlab {

namespace html {
struct Page;
}

class Destination {
 public:
  enum class Format : u8 { table, json, csv, html, mail };
  // Those that a command can write.
  enum class Formats : u8 { plain, with_html, all };

  static std::vector<CommandOption> options(Formats formats = Formats::plain);

  // Throws InputError.
  explicit Destination(const TextOptions& options, Formats formats = Formats::plain);

  [[nodiscard]] bool is_table_on_stdout() const { return !file_ && format_ == Format::table; }
  [[nodiscard]] bool is_data_on_stdout() const { return !file_ && format_ != Format::table; }
  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] bool is_file() const { return file_.has_value(); }
  // The one of `names` that --reference means, or empty without it. Throws InputError.
  [[nodiscard]] std::string reference_among(const std::vector<std::string>& names) const;
  // Before live runs, which a slip must not cost, and which may stop before the reference has run.
  void choose_reference(const std::vector<std::string>& names) {
    reference_ = reference_among(names);
  }

  // On standard error, if the report goes to a file and the user would otherwise see nothing of it.
  void tell_conclusion(const Report& report) const;
  // All throw HostError, and replace what a file held.
  void write(const Report& report, ResultsAre results = ResultsAre::live) const;
  void write_mail(const std::string& body, const Report& report, ResultsAre results) const;
  void write_page(const html::Page& page, const HostFacts& host) const;
  void write_text(std::string_view text) const;

 private:
  Format format_ = Format::table;
  std::optional<OutputFile> file_;
  std::string reference_;
};

}  // namespace pvlab
