#include "profile_file.hpp"

#include <fmt/core.h>

#include <vector>

#include "lab/text/text.hpp"
#include "profile_keys.hpp"

namespace pvlab {
namespace {

using Names = std::vector<std::string>;

void read_value(const ProfileKey& key, const TomlValue& value, MachineProfile& profile) {
  // A bare number for a time goes to the parser, which takes 0 and asks the others for a unit.
  const bool is_number = value.type == TomlType::integer || value.type == TomlType::decimal;
  if (key.type != TomlType::string || !is_number) {
    value.require(key.type);
  }
  value.read([&](std::string_view text) { key.read(profile, text); });
}

// `table` is null if the file lacks it.
void read_table(const std::string& name, const TomlValue* table, const TomlValue& file,
                MachineProfile& profile) {
  std::vector<const ProfileKey*> keys;
  Names names;
  for (const ProfileKey& key : profile_keys()) {
    if (key.table == name) {
      keys.push_back(&key);
      names.push_back(key.name);
    }
  }
  const std::vector<const TomlValue*> values =
      table != nullptr ? table->members(names) : std::vector<const TomlValue*>(keys.size());
  Names missing;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (values[i] != nullptr) {
      read_value(*keys[i], *values[i], profile);
    } else if (keys[i]->required) {
      missing.push_back(names[i]);
    }
  }
  const TomlValue& where = table != nullptr ? *table : file;
  if (!missing.empty()) {
    where.refuse(fmt::format(
        "[{}] lacks {}. `pvlab list --machine NAME` prints a whole profile to start from.", name,
        join(missing, ", ")));
  }
  reading(where.place, [&] { check_topology(profile.topology); });
}

}  // namespace

MachineProfile profile_from_toml(const TomlValue& file) {
  Names names{schema_key, "description"};
  const std::size_t first_table = names.size();
  for (const ProfileKey& key : profile_keys()) {
    if (key.table != names.back()) {
      names.push_back(key.table);
    }
  }
  const std::vector<const TomlValue*> members = file.members(names);
  MachineProfile profile;
  if (const TomlValue* description = members[1]) {
    description->require(TomlType::string);
    profile.description = trim(description->text);
  }
  for (std::size_t i = first_table; i < names.size(); ++i) {
    read_table(names[i], members[i], file, profile);
  }
  return profile;
}

std::string profile_as_toml(const MachineProfile& profile,
                            const std::map<std::string, std::string>& notes) {
  std::string text = fmt::format("{} = {}\ndescription = {}\n", schema_key, profile_schema,
                                 toml_string(profile.description));
  std::string_view table;
  for (const ProfileKey& key : profile_keys()) {
    if (key.table != table) {
      table = key.table;
      text += fmt::format("\n[{}]\n", table);
    }
    const std::string value = key.spell(profile);
    const std::string line =
        key.name + " = " + (key.type == TomlType::string ? toml_string(value) : value);
    const auto note = notes.find(key.name);
    text += note == notes.end() ? line + "\n"
                                : fmt::format("{:<29} # {}\n", line, printable(note->second));
  }
  return text;
}

}  // namespace pvlab
