#include "sweep_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "lab/options/fields.hpp"
#include "lab/text/names.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

using Names = std::vector<std::string>;
using Members = std::map<std::string, const TomlValue*>;

constexpr std::size_t longest_title = 200;

Names axis_names() {
  Names names;
  for (const Field& field : config_fields()) {
    names.push_back(field.name);
  }
  names.emplace_back(overcommit_key);
  return names;
}

Members members_of(const TomlValue& table, const Names& further_keys) {
  static const Names of_the_command{"format", "output", "shard", "jobs"};
  for (const TomlValue& child : table.children) {
    if (find_name(child.key, of_the_command)) {
      child.refuse(fmt::format("this is no part of a sweep file. Give --{} on the command line.",
                               lowercase(trim(child.key))));
    }
  }
  Names keys = axis_names();
  keys.insert(keys.end(), further_keys.begin(), further_keys.end());
  const std::vector<const TomlValue*> values = table.members(keys);
  Members members;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    members[keys[i]] = values[i];
  }
  return members;
}

std::string scalar_text(const TomlValue& value) {
  if (value.type == TomlType::table || value.type == TomlType::list ||
      value.type == TomlType::date) {
    value.require(TomlType::string);
  }
  return std::string(trim(value.text));
}

AxisValue value_of(const TomlValue& value, const std::string& option) {
  const bool takes_list = option != overcommit_key && config_field(option).form == FieldForm::list;
  if (value.type == TomlType::list && (takes_list || option == "cpu-list")) {
    Names items;
    std::ranges::transform(value.children, std::back_inserter(items), scalar_text);
    return {join(items, ","), value.place};
  }
  const std::string text = scalar_text(value);
  return {takes_list && lowercase(text) == "none" ? "" : text, value.place};
}

Axis axis_of(const TomlValue& value, const std::string& option) {
  if (value.type != TomlType::list) {
    return {option, {value_of(value, option)}};
  }
  if (value.children.empty()) {
    value.refuse(
        "an empty axis leaves nothing to run. List a value, or write \"\" for the default.");
  }
  if (option == "repeat" && value.children.size() > 1) {
    value.refuse("this cannot be an axis. Give one number.");
  }
  Axis axis{option};
  for (const TomlValue& item : value.children) {
    axis.values.push_back(value_of(item, option));
  }
  return axis;
}

std::string title_of(const TomlValue* title) {
  if (title == nullptr) {
    return "";
  }
  const std::string text = scalar_text(*title);
  if (text.size() > longest_title) {
    title->refuse(fmt::format("it is longer than {} bytes. Shorten it.", longest_title));
  }
  return printable(text);
}

std::vector<Axis> axes_of(const Members& own, const Members& inherited) {
  std::vector<Axis> axes;
  for (const std::string& option : axis_names()) {
    if (const TomlValue* value =
            own.at(option) != nullptr ? own.at(option) : inherited.at(option)) {
      axes.push_back(axis_of(*value, option));
    }
  }
  return axes;
}

}  // namespace

SweepFile sweep_from_toml(const TomlValue& file) {
  const Members top = members_of(file, {schema_key, "title", "group"});
  SweepFile sweep{.name = file.place, .title = title_of(top.at("title"))};
  const TomlValue* groups = top.at("group");
  if (groups == nullptr) {
    sweep.groups.push_back({.place = file.place, .axes = axes_of(top, top)});
    if (sweep.groups.front().axes.empty()) {
      file.refuse(R"(it sets no option. Write some, as in lock = ["tas", "ticket"].)");
    }
    return sweep;
  }
  const auto tables =
      groups->type == TomlType::list ? std::span(groups->children) : std::span(groups, 1);
  if (tables.empty()) {
    groups->refuse("there is no group. Start each with a line [[group]].");
  }
  std::set<std::string> titles;
  for (const TomlValue& table : tables) {
    const Members own = members_of(table, {"title"});
    std::string title = title_of(own.at("title"));
    if (title.empty()) {
      title = fmt::format("group {}", sweep.groups.size() + 1);
    }
    if (!titles.insert(title).second) {
      table.refuse(fmt::format("another group is called {}. Rename one.", in_quotes(title)));
    }
    sweep.groups.push_back({title, table.place, axes_of(own, top)});
  }
  return sweep;
}

}  // namespace pvlab
