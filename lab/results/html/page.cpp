#include "page.hpp"

#include <array>

#include "lab/text/cpu_list.hpp"
#include "symbols.hpp"

namespace pvlab::html {
namespace {

constexpr const char* style_sheet =
#include "page_css.inc"
    ;

// The policy makes the browser itself refuse any script and any request.
constexpr const char* head = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
)";

Markup table_row(const Grid& grid, const std::vector<Cell>& cells, bool is_heading) {
  Markup row;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Markup side =
        grid.columns().at(i).align == Grid::Align::left ? markup(R"( class="left")") : Markup();
    row.add("<{0}{1}>{2}</{0}>", is_heading || i == 0 ? "th" : "td", side, toned(cells[i]));
  }
  return markup("<tr>{}</tr>\n", row);
}

Markup group_titles(const Grid& grid) {
  Markup row;
  bool any = false;
  for (std::size_t i = 0; i < grid.columns().size();) {
    const Grid::Column& first = grid.columns()[i];
    const std::size_t size = std::max<std::size_t>(first.group_size, 1);
    row.add(R"(<th colspan="{}">{}</th>)", size, first.title);
    any |= !first.title.empty();
    i += size;
  }
  return any ? markup(R"(<tr class="groups">{}</tr>)", row) : Markup();
}

Markup provenance(const HostFacts& host, const std::string& command) {
  std::string cpus = spell_cpu_list(host.allowed_cpus);
  cpus += host.cpu_quota ? fmt::format(", with a quota of {:g}", *host.cpu_quota) : "";
  return markup(
      "<footer><h2>Host and command</h2><dl><dt>Processor</dt><dd>{} ({})</dd>"
      "<dt>CPUs allowed</dt><dd>{}</dd><dt>Kernel</dt><dd>{}</dd>"
      "<dt>Written by</dt><dd>pvlab {}</dd><dt>Command</dt><dd>{}</dd></dl></footer>",
      host.cpu_model.value_or("unknown"), host.architecture, cpus, host.kernel,
      std::string(pvlab_version()), command_line(command));
}

}  // namespace

Markup simulated_tag(bool is_simulated) {
  return is_simulated ? markup(R"( <span class="tag">simulated</span>)") : Markup();
}

Markup toned(const Cell& cell) {
  constexpr std::array names{"", "strong", "faint", "good", "poor", "bad"};
  return cell.tone == Tone::plain
             ? Markup(cell.text)
             : markup(R"(<span class="{}">{}</span>)",
                      names.at(static_cast<std::size_t>(cell.tone)), cell.text);
}

Markup table(const Grid& grid) {
  Markup body;
  for (std::size_t i = 1; i < grid.rows().size(); ++i) {
    body += table_row(grid, grid.rows()[i], false);
  }
  return markup(R"(<div class="scroll"><table><thead>{}{}</thead><tbody>{}</tbody></table></div>)",
                group_titles(grid), table_row(grid, grid.rows().front(), true), body);
}

Markup figure(const Figure& figure, const Origin& origin) {
  if (figure.chart.empty()) {
    return {};
  }
  return markup(R"(<figure class="{}"><figcaption><h3>{}{}</h3><p>{}</p></figcaption>)"
                R"({}<p class="origin">{}</p>{}</figure>)"
                "\n",
                figure.is_wide ? "wide" : "half", figure.title, simulated_tag(origin.is_simulated),
                figure.explanation, figure.chart, origin.text, folded("Table", figure.table));
}

Markup side_by_side(const Markup& figures) {
  return markup(R"(<div class="figures">{}</div>)", figures);
}

Markup folded(const Markup& summary, const Markup& content) {
  return content.empty() ? Markup()
                         : markup("<details><summary>{}</summary>{}</details>\n", summary, content);
}

Markup bullets(const std::vector<Markup>& items) {
  Markup list;
  for (const Markup& item : items) {
    list.add("<li>{}</li>", item);
  }
  return list.empty() ? list : markup(R"(<ul class="notes">{}</ul>)", list);
}

Markup command_line(const std::string& command) {
  return markup(R"(<pre class="command">{}</pre>)", command);
}

std::string render_page(const Page& page, const HostFacts& host, const std::string& command) {
  Markup conclusion;
  for (const std::string& text : page.conclusion) {
    conclusion.add(R"(<p class="conclusion">{}</p>)", text);
  }
  Markup warnings;
  for (const std::string& warning : page.warnings) {
    warnings.add(R"(<p class="warning"><b>Warning:</b> {}</p>)", warning);
  }
  return markup(
             "{0}<title>{1} · pvlab</title>\n<style>\n{2}</style>\n</head>\n<body>{3}\n"
             "<header><p class=\"brand\">pvlab</p><h1>{1}</h1>{8}<p>{4}</p>{5}</header>\n"
             "<main>{6}</main>\n{7}\n</body>\n</html>\n",
             Markup::trusted(head), page.title, Markup::trusted(style_sheet), shape_definitions(),
             page.subtitle, warnings, page.body, provenance(host, command), conclusion)
      .source();
}

}  // namespace pvlab::html
