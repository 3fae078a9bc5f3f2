#include "rerun.hpp"

#include "lab/text/text.hpp"
#include "programs.hpp"

namespace pvlab {

TextOptions options_for(const Config& config) {
  const Config defaults;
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
  if (config.chooses_warm_up) {
    options.values.erase("warm-up");
  }
  if (config.chooses_duration) {
    options.values.erase("duration");
  }
  return options;
}

std::string rerun_command(Config config) {
  config.chooses_warm_up = config.chooses_duration = false;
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

std::string without_option(std::string command, const std::string& name) {
  const std::string flag = " --" + name + " ";
  if (const std::size_t start = command.rfind(flag); start != std::string::npos) {
    command.erase(start, command.find(' ', start + flag.size()) - start);
  }
  return command;
}

std::string without_chosen_times(std::string command, const Config& config) {
  command = config.chooses_warm_up ? without_option(command, "warm-up") : command;
  return config.chooses_duration ? without_option(command, "duration") : command;
}

}  // namespace pvlab
