// The frame of a page, and the parts that all kinds of page share.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "lab/results/report/host_facts.hpp"
#include "lab/text/layout.hpp"
#include "markup.hpp"

namespace pvlab::html {

// Where figures come from. Every figure says it, so that it survives being cut out for a slide.
struct Origin {
  bool is_simulated = false;
  std::string text;
};

struct Figure {
  std::string title;
  std::string explanation;
  Markup chart;
  Markup table;  // of the figures drawn
  bool is_wide = false;
};

struct Page {
  std::string title;
  std::string subtitle;
  std::vector<std::string> warnings;
  Markup body;
  std::vector<std::string> conclusion;  // paragraphs, which come before all else
};

Markup simulated_tag(bool is_simulated);
Markup toned(const Cell& cell);
Markup table(const Grid& grid);
// Empty without a chart.
Markup figure(const Figure& figure, const Origin& origin);
Markup side_by_side(const Markup& figures);
// These two are empty without content.
Markup folded(const Markup& summary, const Markup& content);
Markup bullets(const std::vector<Markup>& items);
Markup command_line(const std::string& command);

// `command` is the one that wrote the page.
std::string render_page(const Page& page, const HostFacts& host, const std::string& command);

}  // namespace pvlab::html
