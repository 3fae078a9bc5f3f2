#include "layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "text.hpp"

namespace pvlab {
namespace {

constexpr std::size_t widest_gap = 3;

std::string without_trailing_spaces(std::string line) {
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

}  // namespace

std::string paint(std::string_view text, Tone tone, Colour colour) {
  if (colour == Colour::off || tone == Tone::plain || text.empty()) {
    return std::string(text);
  }
  constexpr std::array codes{"0", "1", "2", "32", "33", "31"};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text);
}

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(
      text.begin(), text.end(), [](char byte) { return (static_cast<u8>(byte) & 0xc0U) != 0x80; }));
}

std::string paragraph(std::string_view lead, std::string_view text, std::size_t width) {
  const std::size_t indent = width_of(lead);
  std::string lines(lead);
  std::size_t used = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (used > indent && used + 1 + width_of(word) > width) {
      lines += "\n" + std::string(indent, ' ');
      used = indent;
    } else if (used > indent) {
      lines += ' ';
      ++used;
    }
    lines += word;
    used += width_of(word);
  }
  return lines + "\n";
}

std::string fold_lines(std::string_view text, std::size_t width) {
  std::string lines;
  std::size_t used = 0;
  for (const char& byte : text) {
    used = byte == '\n' ? 0 : used + width_of({&byte, 1});
    if (used > width) {
      lines += '\n';
      used = 1;
    }
    lines += byte;
  }
  return lines;
}

Grid::Grid(std::string name_heading) : columns_(1), rows_(1) {
  rows_.front().push_back({std::move(name_heading), Tone::faint});
}

void Grid::add_group(std::string title, const std::vector<std::string>& headings, Align align) {
  const std::size_t first = columns_.size();
  for (const std::string& heading : headings) {
    columns_.push_back({.align = align, .gap = widest_gap - 1});
    rows_.front().push_back({heading, Tone::faint});
  }
  columns_.at(first) = {std::move(title), headings.size(), align, widest_gap};
}

void Grid::add_row(std::vector<Cell> cells) { rows_.push_back(std::move(cells)); }

std::vector<Grid::Column> Grid::fitted_columns(std::size_t width) const {
  std::vector<Column> columns = columns_;
  for (const std::vector<Cell>& row : rows_) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      columns[i].width = std::max(columns[i].width, width_of(row.at(i).text));
    }
  }
  // The columns of a group are at least 1 apart, which must leave room for its title.
  for (std::size_t first = 1; first < columns.size(); first += columns[first].group_size) {
    std::size_t room = columns[first].group_size - 1;
    for (std::size_t i = 0; i < columns[first].group_size; ++i) {
      room += columns[first + i].width;
    }
    columns[first].width += std::max(room, width_of(columns[first].title)) - room;
  }
  const auto excess = [&] {
    std::size_t total = 0;
    for (const Column& column : columns) {
      total += column.gap + column.width;
    }
    return std::max(total, width) - width;
  };
  for (std::size_t step = 1; step < widest_gap && excess() > 0; ++step) {
    for (Column& column : columns) {
      column.gap -= column.gap > 1 ? 1 : 0;
    }
  }
  columns.front().width -= std::min(columns.front().width, excess());
  return columns;
}

std::string Grid::render_titles(const std::vector<Column>& columns) {
  std::string line(columns.front().width, ' ');
  for (std::size_t first = 1; first < columns.size(); first += columns[first].group_size) {
    const Column& leader = columns[first];
    std::size_t room = leader.width;
    for (std::size_t i = 1; i < leader.group_size; ++i) {
      room += columns[first + i].gap + columns[first + i].width;
    }
    const std::size_t spare = room - width_of(leader.title);
    const std::size_t before = leader.align == Align::left ? 0 : spare / 2;
    line += std::string(leader.gap + before, ' ') + leader.title + std::string(spare - before, ' ');
  }
  return without_trailing_spaces(line);
}

std::string Grid::render_row(const std::vector<Column>& columns, const std::vector<Cell>& cells,
                             Colour colour) {
  std::string line;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Column& column = columns[i];
    const std::size_t width = width_of(cells[i].text);
    const std::string text = paint(cells[i].text, cells[i].tone, colour);
    if (width > column.width) {
      line += text + "\n" + std::string(column.width, ' ');
      continue;
    }
    const std::string padding(column.width - width, ' ');
    line += std::string(column.gap, ' ');
    line += column.align == Align::left ? text + padding : padding + text;
  }
  return without_trailing_spaces(line) + "\n";
}

std::string Grid::render(Colour colour, std::size_t width) const {
  const std::vector<Column> columns = fitted_columns(width);
  const std::string titles = render_titles(columns);
  std::string text = titles.empty() ? "" : paint(titles, Tone::faint, colour) + "\n";
  for (const std::vector<Cell>& row : rows_) {
    text += render_row(columns, row, colour);
  }
  return text;
}

}  // namespace pvlab
