#include <fmt/core.h>
#include <unistd.h>

#include "command.hpp"
#include "streams.hpp"
#include "vmm/options/selection.hpp"

namespace pvlab {
namespace {

std::string section(std::string_view title, Catalogue catalogue, Colour colour) {
  std::string text = paint(title, Tone::strong, colour) + "\n";
  for (const CatalogueEntry& entry : catalogue) {
    text += paragraph(fmt::format("  {:<22} ", entry.name), entry.summary);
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

ExitStatus list(const TextOptions& /*options*/) {
  const Colour colour = colour_for(STDOUT_FILENO);
  write_result(
      section("Locks", lock_catalogue(), colour) + "\n" +
      section("Workloads", workload_catalogue(), colour) +
      "\nParameters are shown with their defaults. Set one as in --lock NAME:KEY=VALUE.\n");
  return ExitStatus::success;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .summary = "List the locks and workloads, with their parameters",
          .execute = list};
}

}  // namespace pvlab
