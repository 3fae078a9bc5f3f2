#include "scenes.hpp"

#include <array>
#include <string_view>

#include "locks/random.hpp"

namespace pvlab::map {
namespace {

constexpr u32 steps_per_mixed_scene = 40;

// S is the subject. A to D share its NUMA node, and V to Z are on the other.
constexpr std::string_view cast = "SABCDVWXYZ";

// A script is a row of words, each an actor's letter and the sign of an action, if not `move`.
std::vector<Step> steps_of(std::string_view script) {
  constexpr std::string_view signs = " r'~!";  // in the order of Action
  std::vector<Step> steps;
  for (const char letter : script) {
    if (const std::size_t cpu = cast.find(letter); cpu != std::string_view::npos) {
      steps.push_back({CpuId{static_cast<u32>(cpu)}, Action::move});
    } else if (letter != ' ') {
      steps.back().action = static_cast<Action>(signs.find(letter));
    }
  }
  return steps;
}

struct Script {
  const char* name;
  std::string_view text;
  bool is_lucky = false;
};

// The places in line are those of a lock with a pending waiter: in others, the second is the head.
constexpr std::array writer_scripts{
    Script{"uncontended", "S"},
    Script{"releasing", "S A B"},
    Script{"releasing/long-wait", "S A B B~ A~"},
    Script{"second-in-line", "A S"},
    Script{"second-in-line/followed", "A S B"},
    Script{"second-in-line/long-wait", "A S B B~ S~"},
    Script{"second-in-line/slow-arrivals", "A S S~ B B~"},
    Script{"second-in-line/overtaken", "A S S~ A B S~"},
    Script{"second-in-line/others-preempted", "A A! S S~"},
    Script{"head", "A B S"},
    Script{"head/followed", "A B S C"},
    Script{"head/long-wait", "A B S C S~ C~ B~"},
    Script{"head/slow-arrivals", "A B B~ S S~ C C~"},
    Script{"head/others-preempted", "A A! B B~ B! S S~"},
    Script{"head/two-nodes", "A B S V W C", true},
    Script{"head/two-nodes-long-wait", "A B S V C S~", true},
    Script{"mid-queue", "A B C S D"},
    Script{"mid-queue/long-wait", "A B C S D B~ C~ S~"},
    Script{"mid-queue/two-nodes", "A B C V S W D", true},
    Script{"mid-queue/two-nodes-last", "A B C V S", true},
};

constexpr std::array reader_scripts{
    Script{"reader/uncontended", "Sr"},        Script{"reader/releasing", "Sr A B"},
    Script{"reader/second-in-line", "A Sr B"}, Script{"reader/mid-queue", "A B C Sr D S~"},
    Script{"behind-readers", "Ar Br S Cr"},
};

Action random_action(Random& random, bool with_readers) {
  const u64 percent = random.below(100);
  return percent < 2                    ? Action::wait
         : percent < 8                  ? Action::preempted
         : percent < 20 && with_readers ? Action::read
         : percent < 50                 ? Action::move
                                        : Action::step;
}

}  // namespace

std::vector<Scene> scripted_scenes(bool with_readers, u64 seed) {
  std::vector<Scene> scenes;
  const auto add = [&](const auto& scripts) {
    for (const Script& script : scripts) {
      scenes.push_back({script.name, steps_of(script.text), seed, script.is_lucky});
    }
  };
  add(writer_scripts);
  if (with_readers) {
    add(reader_scripts);
  }
  return scenes;
}

std::vector<Scene> mixed_scenes(u32 count, bool with_readers, u64 seed) {
  constexpr std::string_view players = "SVAWBX";
  std::vector<Scene> scenes;
  for (u32 index = 0; index < count; ++index) {
    Random random(seed, index);
    Scene& scene = scenes.emplace_back();
    scene.name = "mixed/" + std::to_string(index);
    scene.seed = random.next();
    scene.is_lucky = index % 2 == 1;
    const u64 player_count = 2 + index % (players.size() - 1);
    for (u32 step = 0; step < steps_per_mixed_scene; ++step) {
      const auto cpu = static_cast<u32>(cast.find(players[random.below(player_count)]));
      scene.steps.push_back({CpuId{cpu}, random_action(random, with_readers)});
    }
  }
  return scenes;
}

}  // namespace pvlab::map
