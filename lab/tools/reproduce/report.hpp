#pragma once

#include <string>
#include <vector>

#include "lab/results/report/host_facts.hpp"
#include "lab/text/layout.hpp"
#include "reproduction.hpp"

namespace pvlab::reproduce {

struct Reproductions {
  HostFacts host;
  std::vector<Reproduction> studies;
  std::vector<std::string> warnings;
  bool interrupted = false;
};

std::string render_table(const Reproductions& report, Colour colour);
std::string render_json(const Reproductions& report);
std::string render_csv(const Reproductions& report);

// Such as "hold=200ns, think=1us".
std::string spell_settings(const Settings& settings);

}  // namespace pvlab::reproduce
