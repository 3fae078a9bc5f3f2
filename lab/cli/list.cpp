#include <fmt/core.h>
#include <unistd.h>

#include "command.hpp"
#include "lab/options/machines.hpp"
#include "lab/options/profile_file.hpp"
#include "lab/options/profile_keys.hpp"
#include "lab/options/selection.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

std::string spell_preset(Catalogue catalogue, const CatalogueEntry& preset) {
  const CatalogueEntry& base = find_in(catalogue, preset.preset_of, "workload");
  std::string text = base.name + " with";
  for (std::size_t i = 0; i < base.parameters.size(); ++i) {
    const CatalogueParameter& own = preset.parameters[i];
    if (own.default_value != base.parameters[i].default_value) {
      text += fmt::format(" :{}={}", own.info.name, spell_value(own.info, own.default_value));
    }
  }
  return text;
}

std::string section(std::string_view title, Catalogue catalogue, Colour colour) {
  std::string text = paint(title, Tone::strong, colour) + "\n";
  for (const CatalogueEntry& entry : catalogue) {
    const std::string lead = fmt::format("  {:<22} ", entry.name);
    if (!entry.preset_of.empty()) {
      text += paragraph(lead, entry.summary + "; " + spell_preset(catalogue, entry));
      continue;
    }
    text += paragraph(lead, entry.summary);
    for (const CatalogueParameter& parameter : entry.parameters) {
      const ParameterInfo& info = parameter.info;
      const std::string setting =
          fmt::format(":{}={}", info.name, spell_value(info, parameter.default_value));
      text += paragraph(fmt::format("    {:<20} ", setting),
                        fmt::format("{} ({})", info.help, spell_allowed_values(info)));
    }
  }
  return text;
}

std::string machine_section(Colour colour) {
  std::string text = paint("Machines for the simulator", Tone::strong, colour) + "\n";
  for (const MachineProfile& machine : shipped_machines()) {
    text +=
        paragraph(fmt::format("  {:<19} ", machine.name),
                  fmt::format("{}: {}{}", machine.description, describe_topology(machine.topology),
                              machine.name == default_machine ? " (the default)" : ""));
  }
  text += fmt::format("  Each has these parameters, shown for {}:\n", default_machine);
  const MachineProfile usual = select_machine(default_machine);
  for (const ProfileKey& key : profile_keys()) {
    const std::string setting = fmt::format(":{}={}", key.name, key.spell(usual));
    text += paragraph(fmt::format("    {:<24} ", setting),
                      fmt::format("{} ({})", key.help, key.allowed));
  }
  return text;
}

ExitStatus list(const TextOptions& options) {
  if (const auto given = options.values.find("machine"); given != options.values.end()) {
    write_result(
        profile_as_toml(reading("--machine", [&] { return select_machine(given->second); })));
    return ExitStatus::success;
  }
  const Colour colour = colour_for(STDOUT_FILENO);
  write_result(
      section("Locks", lock_catalogue(), colour) + "\n" +
      section("Workloads", workload_catalogue(), colour) + "\n" + machine_section(colour) +
      "\nParameters are shown with their defaults. Set one as in --lock NAME:KEY=VALUE.\n");
  return ExitStatus::success;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .summary = "List the locks, workloads and machines, with their parameters",
          .options = {{"machine", "NAME|FILE", "Print this machine's profile instead, as TOML"}},
          .execute = list};
}

}  // namespace pvlab
