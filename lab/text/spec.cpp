#include "spec.hpp"

#include <fmt/core.h>

#include "names.hpp"
#include "text.hpp"

namespace pvlab {

std::string_view name_in_spec(std::string_view spec) {
  const std::string_view name = trim(spec.substr(0, spec.find(':')));
  if (name.empty()) {
    throw InputError(
        "a name is missing. Write name or name:key=value, with commas between several.");
  }
  if (name.find('=') != std::string_view::npos) {
    throw InputError(fmt::format(
        "{} stands where a name belongs. Join settings with colons: name:key=value:key=value.",
        in_quotes(name)));
  }
  return name;
}

std::vector<std::optional<std::string_view>> values_in_spec(std::string_view spec,
                                                            std::span<const std::string> keys) {
  const std::vector<std::string_view> parts = split(spec, ':');
  std::vector<std::optional<std::string_view>> values(keys.size());
  for (const std::string_view setting : std::span(parts).subspan(1)) {
    if (keys.empty()) {
      throw InputError(
          fmt::format("{} has no parameters. Give its name alone.", in_quotes(parts.front())));
    }
    const std::vector<std::string_view> sides = split(setting, '=');
    if (sides.size() != 2 || sides.front().empty() || sides.back().empty()) {
      throw InputError(fmt::format("{} in {} is not key=value. The keys are: {}.",
                                   in_quotes(setting), in_quotes(spec), join(keys, ", ")));
    }
    const std::size_t index = index_of_name(sides.front(), keys, "parameter");
    if (values[index]) {
      throw InputError(fmt::format("{} sets {} twice. Keep one.", in_quotes(spec), keys[index]));
    }
    values[index] = sides.back();
  }
  return values;
}

}  // namespace pvlab
