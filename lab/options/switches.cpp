#include "switches.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "lab/text/names.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

struct Switch {
  const char* name;
  bool HostSwitches::*member;
};

constexpr std::array all_switches{Switch{"halt-polling", &HostSwitches::halt_polling},
                                  Switch{"yield-on-spin", &HostSwitches::yield_on_spin},
                                  Switch{"boost-on-interrupt", &HostSwitches::boost_on_interrupt},
                                  Switch{"boost-on-kick", &HostSwitches::boost_on_kick},
                                  Switch{"fair-yield", &HostSwitches::fair_yield},
                                  Switch{"masked-halt", &HostSwitches::masked_halt}};

bool parse_position(std::string_view text) {
  return index_of_name(text, std::array<std::string, 2>{"off", "on"}, "value") == 1;
}

}  // namespace

HostSwitches parse_switches(std::string_view text) {
  std::vector<std::string> names;
  names.reserve(all_switches.size());
  for (const Switch& each : all_switches) {
    names.emplace_back(each.name);
  }
  HostSwitches switches;
  std::array<bool, all_switches.size()> given{};
  for (const std::string_view setting : split(text, ',')) {
    const std::size_t equals = setting.find('=');
    const std::size_t index = index_of_name(setting.substr(0, equals), names, "switch");
    if (std::exchange(given.at(index), true)) {
      throw InputError(fmt::format("{} is set twice. Keep one.", names[index]));
    }
    switches.*all_switches.at(index).member =
        equals == std::string_view::npos ||
        reading(names[index], [&] { return parse_position(setting.substr(equals + 1)); });
  }
  return switches;
}

std::vector<std::string> spell_switches(const HostSwitches& switches) {
  std::vector<std::string> changed;
  for (const Switch& each : all_switches) {
    if (switches.*each.member != HostSwitches{}.*each.member) {
      changed.push_back(std::string(each.name) + (switches.*each.member ? "" : "=off"));
    }
  }
  return changed;
}

}  // namespace pvlab
