#include "misplaced_word.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "lab/experiment/catalogue.hpp"
#include "lab/options/fields.hpp"
#include "lab/text/names.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

using Words = std::vector<std::string>;

struct Habit {
  std::string_view typed;
  std::string_view option;
  std::string_view rest{};
};

// What other tools call these options.
constexpr std::array habits{Habit{"-o", "output"},
                            Habit{"-j", "jobs"},
                            Habit{"--threads", "vcpus"},
                            Habit{"--smp", "vcpus"},
                            Habit{"-smp", "vcpus"},
                            Habit{"--time", "duration"},
                            Habit{"--runtime", "duration"},
                            Habit{"--runs", "repeat"},
                            Habit{"--iterations", "repeat"},
                            Habit{"--json", "format", " json"},
                            Habit{"--csv", "format", " csv"},
                            Habit{"--cpus", "vcpus", " for the guest, or --pcpus for the host"}};

bool has_option(const Command& command, std::string_view name) {
  return std::ranges::find(command.options, name, &CommandOption::name) != command.options.end();
}

bool is_number(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

// As mail programs and web pages turn "--" into.
bool starts_with_long_dash(std::string_view word) {
  return word.starts_with("\u2013") || word.starts_with("\u2014") || word.starts_with("\u2212");
}

bool names_a_lock(std::string_view word) {
  const std::string_view name = word.substr(0, word.find_first_of(":,"));
  Words names;
  for (const CatalogueEntry& lock : lock_catalogue()) {
    names.push_back(lock.name);
  }
  return find_name(name, names) || name.ends_with(".hpp");
}

std::string hint_for_argument(const Command& command, std::string_view word,
                              const TextOptions& options, std::span<const std::string> others) {
  if (starts_with_long_dash(word)) {
    return "It starts with a typographic dash. Type two hyphens instead.";
  }
  if (has_option(command, "lock") && names_a_lock(word)) {
    Words locks;
    if (const auto given = options.values.find("lock"); given != options.values.end()) {
      locks.push_back(given->second);
    }
    std::ranges::copy_if(others, std::back_inserter(locks), names_a_lock);
    for (std::string& lock : locks) {
      lock.erase(lock.find_last_not_of(',') + 1);
    }
    return fmt::format("Name locks with --lock {}.", shell_word(join(locks, ",")));
  }
  if (has_option(command, "interval") && is_number(word)) {
    return "Write an interval and a count as in --interval 1s --count 3.";
  }
  if (command.takes_image) {
    return "Give one image, put its arguments after --, and quote a value that has a space.";
  }
  if (!command.operand.empty()) {
    return fmt::format("Give one {}.", command.operand);
  }
  return fmt::format("`pvlab {} --help` lists the options{}.", command.name,
                     word.ends_with(".elf") ? "; `pvlab run` takes an image" : "");
}

std::string hint_for_option(const Command& command, std::string_view word) {
  if (const auto* habit = std::ranges::find(habits, word, &Habit::typed);
      habit != habits.end() && has_option(command, habit->option)) {
    return fmt::format(" Did you mean --{}{}?", habit->option, habit->rest);
  }
  const std::string_view name = word.substr(word.starts_with("--") ? 2 : 1);
  if (command.name == "sweep" &&
      std::ranges::find(config_fields(), name, &Field::name) != config_fields().end()) {
    return fmt::format(" Set {} in the sweep file{}.", name,
                       name == "engine" ? ", or choose its cells with --only-engine" : "");
  }
  Words names;
  for (const CommandOption& option : command.options) {
    names.push_back(option.name);
  }
  const auto nearest = nearest_name(name, names);
  return nearest ? fmt::format(" Did you mean --{}?", *nearest) : "";
}

}  // namespace

void refuse_word(const Command& command, std::string_view word, const TextOptions& options,
                 std::span<const std::string> others) {
  if (!word.starts_with('-')) {
    throw InputError(fmt::format("unexpected argument {}. {}", in_quotes(word),
                                 hint_for_argument(command, word, options, others)));
  }
  word = word.substr(0, word.find('='));
  throw InputError(fmt::format("unknown option {}.{} `pvlab {} --help` lists the options.",
                               in_quotes(word), hint_for_option(command, word), command.name));
}

bool is_misplaced_value(const Command& command, std::string_view word) {
  std::error_code ignored;
  if (word.ends_with(".hpp")) {
    return true;
  }
  return (starts_with_long_dash(word) || names_a_lock(word) ||
          (has_option(command, "interval") && is_number(word))) &&
         !std::filesystem::exists(word, ignored);
}

}  // namespace pvlab
