#include "rerun.hpp"

#include "lab/text/text.hpp"
#include "programs.hpp"
#include "warm_up.hpp"

namespace pvlab {

TextOptions options_for(const Config& config) {
  Config defaults;
  defaults.warm_up = default_warm_up(config);
  TextOptions options{.image = config.image};
  for (const Field& field : config_fields()) {
    if (!field.value || !field.applies_to(config) || field.in_rerun == InRerun::omitted) {
      continue;
    }
    const bool always =
        field.in_rerun == InRerun::always ||
        (field.in_rerun == InRerun::always_if_simulated && config.engine == EngineKind::sim);
    if (always || field.value(config) != field.value(defaults)) {
      options.values[field.name] = field.spell(config);
    }
  }
  return options;
}

std::string rerun_command(const Config& config) {
  TextOptions options = options_for(config);
  if (options.values.contains("lock")) {
    options.values["lock"] = spell_pinned_locks(config);
  }
  std::string command = "pvlab run";
  if (config.image) {
    command += " " + shell_word(config.image->path.string());
  }
  for (const Field& field : config_fields()) {
    if (const auto given = options.values.find(field.name); given != options.values.end()) {
      command += " --" + field.name;
      command += field.form == FieldForm::flag ? "" : " " + shell_word(given->second);
    }
  }
  if (config.image && !config.image->arguments.empty()) {
    command += " --";
    for (const std::string& argument : config.image->arguments) {
      command += " " + shell_word(argument);
    }
  }
  return command;
}

}  // namespace pvlab
