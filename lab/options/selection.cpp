#include "selection.hpp"

#include "lab/text/names.hpp"
#include "lab/text/quantities.hpp"
#include "lab/text/spec.hpp"
#include "lab/text/text.hpp"
#include "lock_spec.hpp"
#include "programs.hpp"

namespace pvlab {
namespace {

Limits limits_of(const ParameterInfo& parameter) {
  return {parameter.kind == ParameterKind::time ? Unit::nanoseconds : Unit::count, parameter.min,
          parameter.max};
}

std::vector<std::string> choices_of(const ParameterInfo& parameter) {
  const std::vector<std::string_view> choices = split(parameter.choices, '|');
  return {choices.begin(), choices.end()};
}

u64 parse_value(const ParameterInfo& parameter, std::string_view text) {
  return reading(parameter.name, [&]() -> u64 {
    return parameter.kind == ParameterKind::choice
               ? index_of_name(text, choices_of(parameter), "value")
               : parse_quantity(text, limits_of(parameter));
  });
}

BootFacts boot_facts(const Config& config) {
  return {.has_hypervisor =
              config.engine != EngineKind::native && !config.hidden.has(Feature::hypervisor),
          .has_kick = !config.hidden.has(Feature::kick),
          .cpus = config.shape.vcpus_per_vm,
          .has_several_nodes = config.nodes > 1};
}

}  // namespace

const CatalogueEntry& find_in(Catalogue catalogue, std::string_view name, std::string_view what) {
  std::vector<std::string> names;
  for (const CatalogueEntry& entry : catalogue) {
    names.push_back(entry.name);
  }
  return catalogue[index_of_name(name, names, what)];
}

Selection select_from(Catalogue catalogue, std::string_view spec, std::string_view what) {
  const CatalogueEntry& entry = find_in(catalogue, name_in_spec(spec), what);
  std::vector<std::string> keys;
  keys.reserve(entry.parameters.size());
  for (const CatalogueParameter& parameter : entry.parameters) {
    keys.emplace_back(parameter.info.name);
  }
  const auto given = values_in_spec(spec, keys);

  Selection selection{.name = entry.name, .spec = entry.name};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const CatalogueParameter& parameter = entry.parameters[i];
    const u64 value = given[i] ? parse_value(parameter.info, *given[i]) : parameter.default_value;
    selection.values.at(i) = value;
    if (value != parameter.default_value) {
      selection.spec += ":" + keys[i] + "=" + spell_value(parameter.info, value);
    }
  }
  return selection;
}

std::optional<BootChoice> boot_choice(const Config& config, std::optional<VmId> vm) {
  for (const VmId each : config.programs.ids()) {
    const VmProgram& program = config.programs[each];
    if (vm.value_or(each) == each && program.lock.name == "auto" && !program.lock.own &&
        measures(program, Subject::lock)) {
      return choose_lock(boot_facts(config));
    }
  }
  return std::nullopt;
}

bool has_queue_head(const Selection& lock, const Config& config) {
  const QueueHead head = declarations_of(lock).head;
  if (head == QueueHead::as_chosen_at_boot) {
    return has_queue_head({choose_lock(boot_facts(config)).name}, config);
  }
  return head == QueueHead::always ||
         (head == QueueHead::without_hypervisor && config.hidden.has(Feature::hypervisor));
}

std::string spell_value(const ParameterInfo& parameter, u64 value) {
  return parameter.kind == ParameterKind::choice ? choices_of(parameter).at(value)
                                                 : spell_quantity(value, limits_of(parameter).unit);
}

std::string spell_allowed_values(const ParameterInfo& parameter) {
  return parameter.kind == ParameterKind::choice ? parameter.choices
                                                 : spell_limits(limits_of(parameter));
}

}  // namespace pvlab
