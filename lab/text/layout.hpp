// Text in columns and paragraphs, for a terminal or a file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "locks/types.hpp"

namespace pvlab {

inline constexpr std::size_t page_width = 100;

enum class Colour : bool { off, on };
enum class Tone : u8 { plain, strong, faint, good, poor, bad };

std::string paint(std::string_view text, Tone tone, Colour colour);
// In characters, of UTF-8 without escape sequences.
std::size_t width_of(std::string_view text);
// Breaks `text` at spaces. The first line starts with `lead`, and the others line up under its end.
std::string paragraph(std::string_view lead, std::string_view text, std::size_t width = page_width);
// Breaks any line that is still too long, even within a word.
std::string fold_lines(std::string_view text, std::size_t width);

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
};

// A column of names, and then groups of columns, each group under one title.
class Grid {
 public:
  enum class Align : bool { right, left };

  struct Column {
    std::string title;  // in the first column of a group
    std::size_t group_size = 0;
    Align align = Align::left;
    std::size_t gap = 0;
    std::size_t width = 0;
  };

  explicit Grid(std::string name_heading);
  void add_group(std::string title, const std::vector<std::string>& headings,
                 Align align = Align::right);
  // The name, and a cell for each column.
  void add_row(std::vector<Cell> cells);

  // Keeps to the page by closing the gaps, and then by giving long names a line of their own.
  [[nodiscard]] std::string render(Colour colour, std::size_t width = page_width) const;
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  // The headings first.
  [[nodiscard]] const std::vector<std::vector<Cell>>& rows() const { return rows_; }

 private:
  [[nodiscard]] std::vector<Column> fitted_columns(std::size_t width) const;
  static std::string render_titles(const std::vector<Column>& columns);
  static std::string render_row(const std::vector<Column>& columns, const std::vector<Cell>& cells,
                                Colour colour);

  std::vector<Column> columns_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace pvlab
