#include "toml_file.hpp"

// toml++ is compiled in here, so that pvlab starts sooner and its assertions can be turned off.
// Version 3.3 asserts, or under NDEBUG assumes, that a table's name starts with a key character,
// just before the code that reports one that does not.
#undef TOML_HEADER_ONLY
#undef TOML_SHARED_LIB
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>

#include "names.hpp"
#include "text.hpp"
#include "text_file.hpp"

namespace pvlab {
namespace {

// toml++ recurses once for each part of a dotted key, without a limit.
constexpr std::ptrdiff_t most_dots = 10'000;
constexpr u32 deepest_nesting = 16;

std::string_view described(TomlType type) {
  constexpr std::array names{"text in quotes", "a whole number",          "a number with decimals",
                             "true or false",  "a date or a time of day", "a list",
                             "a table"};
  return names.at(static_cast<std::size_t>(type));
}

void take_scalar(const toml::node& node, TomlValue& value) {
  if (const auto* text = node.as_string()) {
    value.type = TomlType::string;
    value.text = text->get();
  } else if (const auto* integer = node.as_integer()) {
    value.type = TomlType::integer;
    value.text = std::to_string(integer->get());
  } else if (const auto* decimal = node.as_floating_point()) {
    value.type = TomlType::decimal;
    value.text = fmt::format("{}", decimal->get());
  } else if (const auto* boolean = node.as_boolean()) {
    value.type = TomlType::boolean;
    value.text = boolean->get() ? "true" : "false";
  } else {
    value.type = TomlType::date;
  }
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by deepest_nesting
TomlValue converted(const toml::node& node, const std::string& file, std::string_view key,
                    const std::string& path, u32 depth) {
  TomlValue value{.key = std::string(key), .place = file};
  if (depth > 0) {
    value.line = node.source().begin.line;
    value.place = fmt::format("{}:{}: {}", file, value.line, printable(path.substr(0, 80)));
  }
  if (depth > deepest_nesting) {
    value.refuse(fmt::format("nested more than {} deep. Flatten it.", deepest_nesting));
  }
  if (const toml::table* table = node.as_table()) {
    for (const auto& [name, child] : *table) {
      const std::string inner = (depth == 0 ? "" : path + ".") + std::string(name.str());
      value.children.push_back(converted(child, file, name.str(), inner, depth + 1));
    }
    std::stable_sort(value.children.begin(), value.children.end(),
                     [](const TomlValue& a, const TomlValue& b) { return a.line < b.line; });
  } else if (const toml::array* list = node.as_array()) {
    value.type = TomlType::list;
    for (const toml::node& item : *list) {
      value.children.push_back(converted(item, file, key, path, depth + 1));
    }
  } else {
    take_scalar(node, value);
  }
  return value;
}

[[noreturn]] void refuse_syntax(const toml::parse_error& error, std::string_view text,
                                const std::string& file) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const std::size_t line = std::clamp<std::size_t>(error.source().begin.line, 1, lines.size());
  throw InputError(
      fmt::format("{}:{}: {} is not valid TOML ({}). Write each key once, as key = value, with "
                  "times and names in straight quotes.",
                  file, line, in_quotes(lines[line - 1]), printable(error.description())));
}

// Before any other key: a newer format's keys would look like mistakes.
void check_schema(const TomlValue& root, u32 newest) {
  for (const TomlValue& value : root.children) {
    if (lowercase(value.key) == schema_key) {
      value.require(TomlType::integer);
      if (const i64 version = std::stoll(value.text); version < 1 || version > newest) {
        value.refuse(
            fmt::format("this pvlab does not know version {}; its newest is {}. Correct the "
                        "number, or use a newer pvlab.",
                        version, newest));
      }
    }
  }
}

}  // namespace

void TomlValue::refuse(std::string_view cause_and_remedy) const {
  throw InputError(fmt::format("{}: {}", place, cause_and_remedy));
}

void TomlValue::require(TomlType wanted) const {
  if (type != wanted) {
    refuse(fmt::format("this is {}. Write {}.", described(type), described(wanted)));
  }
}

std::vector<const TomlValue*> TomlValue::members(std::span<const std::string> keys) const {
  require(TomlType::table);
  std::vector<const TomlValue*> values(keys.size());
  for (const TomlValue& child : children) {
    const std::size_t index =
        reading(child.place, [&] { return index_of_name(child.key, keys, "key"); });
    if (values[index] != nullptr) {
      child.refuse(fmt::format("line {} sets it too. Keep one.", values[index]->line));
    }
    values[index] = &child;
  }
  return values;
}

TomlValue parse_toml(std::string_view bytes, std::string_view file_name, u32 newest_schema) {
  const std::string file = printable(file_name);
  const std::string text = reading(file, [&] { return decoded_text(bytes); });
  if (std::count(text.begin(), text.end(), '.') > most_dots) {
    throw InputError(fmt::format("{}: it has more than {} dots, which is the limit. Shorten it.",
                                 file, most_dots));
  }
  try {
    TomlValue root = converted(toml::parse(text), file, "", "", 0);
    check_schema(root, newest_schema);
    return root;
  } catch (const toml::parse_error& error) {
    refuse_syntax(error, text, file);
  }
}

TomlValue read_toml(const std::filesystem::path& path, u32 newest_schema) {
  return parse_toml(read_small_file(path, largest_toml_bytes), path.string(), newest_schema);
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') {
      quoted += '\\';
    }
    quoted += letter;
  }
  return quoted + '"';
}

}  // namespace pvlab
