// A map as annotated disassembly.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "lab/text/numbers.hpp"
#include "lab/text/quantities.hpp"
#include "report.hpp"
#include "vmm/support/printable.hpp"

namespace pvlab::map {
namespace {

constexpr std::size_t instruction_width = 40;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string show(const Effect& effect, Colour colour) {
  constexpr std::array tones{Tone::faint, Tone::good, Tone::poor, Tone::bad};
  return paint(describe(effect), tones.at(static_cast<std::size_t>(effect.blocks)), colour);
}

std::string render_point(const LockMap& map, const Point& point, Detail detail, Colour colour) {
  std::string text = fmt::format(
      "    {:#x} {:>5}  {:<{}}  {}{}\n", number(point.address),
      fmt::format("+{}", number(point.address) - number(map.functions[point.function].start)),
      replaced(point.instruction, " ptr ", " "), instruction_width, show(point.worst, colour),
      detail == Detail::worst ? show_worst_scenes(point) : "");
  if (detail == Detail::every_scene) {
    for (const SceneEffect& scene : point.scenes) {
      text += fmt::format("{:>{}}    {}\n", scene.scene, instruction_width + 20,
                          show(scene.effect, colour));
    }
  }
  return text;
}

template <class Predicate>
u64 count_points(const LockMap& map, Predicate predicate) {
  return std::ranges::count_if(map.points,
                               [&](const Point& point) { return predicate(point.worst); });
}

u64 count_of(const LockMap& map, Blocks blocks) {
  return count_points(map, [=](const Effect& effect) { return effect.blocks == blocks; });
}

std::string render_legend(const LockMap& map) {
  return paragraph(
      "", fmt::format(
              "{}: {} nobody, {} as-holder, {} as-waiter, {} unreached. {}, {}, each with a window "
              "of {}. \"all\": nobody got the lock any more. \"some\": a newcomer did, but another "
              "waiter did not. A time: how long the others were held up. \"3/18 head\": so in 3 of "
              "18 scenes, the first being head.",
              counted(map.points.size(), "instruction"), count_of(map, Blocks::nobody),
              count_of(map, Blocks::as_holder), count_of(map, Blocks::as_waiter),
              count_of(map, Blocks::unreached), counted(map.scene_count, "scene"),
              counted(map.trial_count, "trial"), spell_time(map.window)));
}

}  // namespace

const char* name_of(Blocks blocks) {
  constexpr std::array names{"unreached", "nobody", "as-holder", "as-waiter"};
  return names.at(static_cast<std::size_t>(blocks));
}

const char* name_of(Victims victims) {
  constexpr std::array names{"none", "some", "all"};
  return names.at(static_cast<std::size_t>(victims));
}

std::string place_of(const SourceLine& source) {
  return fmt::format("{}:{}", printable(std::filesystem::path(source.file).filename().string()),
                     source.line);
}

std::string describe(const Effect& effect) {
  std::string text = name_of(effect.blocks);
  if (effect.victims != Victims::none) {
    text += fmt::format(", {}", name_of(effect.victims));
  } else if (effect.stall > 0ns) {
    text += ", " + show_time(effect.stall);
  }
  return text;
}

std::string show_worst_scenes(const Point& point) {
  const auto is_worst = [&](const SceneEffect& scene) {
    return scene.effect.blocks == point.worst.blocks && scene.effect.victims == point.worst.victims;
  };
  const auto count = std::ranges::count_if(point.scenes, is_worst);
  if (count == std::ssize(point.scenes)) {
    return "";
  }
  return fmt::format("  {}/{} {}", count, point.scenes.size(),
                     std::ranges::find_if(point.scenes, is_worst)->scene);
}

std::string short_name(const Function& function) {
  std::string name = replaced(replaced(function.name, "pvlab::guest::", ""), "pvlab::", "");
  name = replaced(replaced(name, "GuestPlatform<BareMachine>", "P"), " >", ">");
  return name.starts_with("void ") ? name.substr(5) : name;
}

std::string summary_of(const LockMap& map) {
  if (map.failure || map.was_interrupted) {
    return map.failure ? "FAILED: " + *map.failure : "interrupted.";
  }
  const u64 reached = map.points.size() - count_of(map, Blocks::unreached);
  if (const u64 as_waiter = count_of(map, Blocks::as_waiter); as_waiter != 0) {
    const u64 stop_all = count_points(map, [](const Effect& effect) {
      return effect.blocks == Blocks::as_waiter && effect.victims == Victims::all;
    });
    return fmt::format(
        "a preempted waiter blocks others at {} of {} instructions reached, and {}.", as_waiter,
        reached, stop_all == 0 ? "newcomers at none" : fmt::format("everybody at {}", stop_all));
  }
  Nanos longest{};
  for (const Point& point : map.points) {
    for (const SceneEffect& scene : point.scenes) {
      if (scene.effect.blocks == Blocks::nobody) {
        longest = std::max(longest, scene.effect.stall);
      }
    }
  }
  return fmt::format("a preempted waiter blocks nobody at any of {} instructions reached{}.",
                     reached, longest == 0ns ? "" : ", after at most " + show_time(longest));
}

std::string render_listing(const LockMap& map, Detail detail, Colour colour) {
  std::string text;
  const Point* last = nullptr;
  for (const Point& point : map.points) {
    const bool starts_function = last == nullptr || last->function != point.function;
    if (starts_function) {
      const Function& function = map.functions[point.function];
      text +=
          (last == nullptr ? "" : "\n") + paint(short_name(function), Tone::strong, colour) + "\n";
    }
    if (!point.source.file.empty() && (starts_function || last->source != point.source)) {
      const std::string& code = point.source.text;
      text += "  " +
              paint(place_of(point.source) + (code.empty() ? "" : "  ") + printable(code),
                    Tone::faint, colour) +
              "\n";
    }
    text += render_point(map, point, detail, colour);
    last = &point;
  }
  if (last != nullptr) {
    text += "\n" + render_legend(map) + "\n";
  }
  return text + paint(printable(map.lock), Tone::strong, colour) + ": " +
         printable(summary_of(map), LineBreaks::keep) + "\n";
}

}  // namespace pvlab::map
