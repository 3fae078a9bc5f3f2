// Where preemption hurts a lock. docs/map.md defines the terms.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vmm/image/guest_memory.hpp"
#include "vmm/support/time.hpp"

namespace pvlab::map {

// From best to worst.
enum class Blocks : u8 { unreached, nobody, as_holder, as_waiter };

// Who went without the lock. From best to worst.
enum class Victims : u8 {
  none,
  some,  // but a vCPU that came afterwards got it
  all,
};

struct Effect {
  Blocks blocks = Blocks::unreached;
  Victims victims = Victims::none;
  Nanos stall{};  // the longest that another vCPU waited; at most the window

  friend bool operator<(const Effect& a, const Effect& b) {
    return a.blocks != b.blocks     ? a.blocks < b.blocks
           : a.victims != b.victims ? a.victims < b.victims
                                    : a.stall < b.stall;
  }
};

struct SceneEffect {
  std::string scene;
  Effect effect;  // the worst, if the scene came by more than once
};

struct SourceLine {
  std::string file;  // empty if the image does not say
  u32 line = 0;
  std::string text;  // empty if the file cannot be read

  friend bool operator==(const SourceLine&, const SourceLine&) = default;
};

struct Function {
  std::string name;
  std::string symbol;  // as the linker spells it, which `--preempt at:` takes
  GuestAddress start{};
};

struct Point {
  GuestAddress address{};
  std::size_t function = 0;  // an index into the map's
  std::string instruction;
  SourceLine source;
  Effect worst;
  std::vector<SceneEffect> scenes;  // those that reached it
};

struct LockMap {
  std::string lock;  // its SPEC
  Nanos window{};
  u64 seed = 0;
  std::vector<Function> functions;
  std::vector<Point> points;  // function by function
  u64 scene_count = 0;
  u64 trial_count = 0;
  std::vector<std::string> warnings;
  // With either of these there are no points.
  std::optional<std::string> failure;
  bool was_interrupted = false;
};

}  // namespace pvlab::map
