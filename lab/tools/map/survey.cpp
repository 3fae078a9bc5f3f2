#include "survey.hpp"

#include <fmt/core.h>

namespace pvlab::map {
namespace {

// In one step an instruction is tried again once shared memory has changed, but a loop that keeps
// changing it must get to run at full speed.
constexpr u32 visits_per_step = 3;
constexpr u32 mixed_scenes_per_address = 3;
// With nobody frozen, a lock that nobody gets for this long is hung.
constexpr Nanos shortest_hang = 1s;

}  // namespace

Survey::Survey(Stage& stage, const MapSettings& settings)
    : stage_(stage), settings_(settings), booted_(stage.save()) {
  for (const DecodedFunction& function : stage.code().functions) {
    for (const Instruction& instruction : function.instructions) {
      effects_[instruction.address];
      sought_.insert(instruction.address);
    }
  }
}

void Survey::play_scripted(const Scene& scene) {
  is_scripted_ = true;
  play(scene);
  std::erase_if(sought_, [&](GuestAddress address) { return !effects_[address].empty(); });
}

void Survey::play_mixed(const Scene& scene) {
  is_scripted_ = false;
  play(scene);
  std::erase_if(sought_, [&](GuestAddress address) {
    return effects_[address].size() >= mixed_scenes_per_address;
  });
}

void Survey::play(const Scene& scene) {
  scene_ = &scene;
  stage_.restore(booted_);
  stage_.seed(scene.seed, scene.is_lucky);
  try {
    for (const Step step : scene.steps) {
      perform(step);
    }
    finish_scene();
  } catch (const LockFailure& failure) {
    throw LockFailure(fmt::format("in the scene {}, {}", scene.name, failure.what()));
  }
}

void Survey::perform(Step step) {
  stop_if_asked();
  if (step.action == Action::preempted) {
    stage_.mark_preempted(step.cpu, true);
    return;
  }
  if (step.action == Action::wait) {
    wait(step.cpu);
    return;
  }
  const Doing doing = stage_.actor(step.cpu).doing;
  if (doing == Doing::nothing) {
    stage_.cue_acquire(step.cpu, step.action == Action::read ? Mode::shared : Mode::exclusive);
  } else if (doing == Doing::holding) {
    stage_.cue_release(step.cpu);
  }
  turn(step.cpu, step.action == Action::step ? Pace::stepwise(settings_.window)
                                             : Pace::brisk(settings_.window));
}

void Survey::finish_scene() {
  const auto any = [&](auto predicate) {
    bool found = false;
    for (const CpuId cpu : IdRange<CpuId>(actor_count)) {
      found |= predicate(cpu);
    }
    return found;
  };
  const auto releases = [&](CpuId cpu) {
    const bool holds = stage_.actor(cpu).doing == Doing::holding;
    if (holds) {
      perform({cpu, Action::move});
    }
    return holds;
  };
  const auto is_busy = [&](CpuId cpu) { return stage_.actor(cpu).doing != Doing::nothing; };

  for (Nanos stalled{}; any(is_busy);) {
    any(releases);
    if (any([&](CpuId cpu) { return turn(cpu, Pace::brisk(settings_.window)); }) || !any(is_busy) ||
        any([&](CpuId cpu) { return wait(cpu); })) {
      stalled = 0ns;
      continue;
    }
    stalled += settings_.window;
    if (stalled >= std::max(shortest_hang, 3 * settings_.window) ||
        !any([&](CpuId cpu) { return stage_.actor(cpu).can_run(); })) {
      std::string message = "the lock hung although nobody was frozen:";
      for (const CpuId cpu : IdRange<CpuId>(actor_count)) {
        message += is_busy(cpu) ? "\n  " + stage_.describe(cpu) : "";
      }
      throw LockFailure(message);
    }
  }
}

bool Survey::turn(CpuId cpu, Pace pace) {
  if (!stage_.actor(cpu).can_run()) {
    return false;
  }
  start_observing(cpu);
  return take_turn(stage_, cpu, pace, this);
}

bool Survey::wait(CpuId cpu) {
  if (!stage_.actor(cpu).can_run()) {
    return false;
  }
  start_observing(cpu);
  const Ticks start = stage_.clock().now();
  bool returned = false;
  for (Nanos elapsed{}; elapsed < settings_.window && stage_.actor(cpu).can_run();) {
    stop_if_asked();
    const Nanos slice = next_slice(elapsed, settings_.window);
    returned = take_turn(stage_, cpu, {slice}, this);
    elapsed += slice;
    stage_.clock().advance(start, elapsed);
  }
  // Neither the clock nor the place in the loop may depend on the host's speed.
  stage_.clock().advance(start, settings_.window);
  return returned || take_turn(stage_, cpu, Pace::brisk(settings_.window), this);
}

void Survey::start_observing(CpuId cpu) {
  wanted_.clear();
  visits_left_.clear();
  last_state_.reset();
  for (const auto& [address, scenes] : effects_) {
    if (is_scripted_ ? cpu == subject : sought_.contains(address)) {
      wanted_.push_back(address);
      visits_left_[address] = visits_per_step;
    }
  }
}

void Survey::stop_if_asked() const {
  if (settings_.should_stop && settings_.should_stop()) {
    throw Interrupted{};
  }
}

void Survey::reached(CpuId cpu, GuestAddress address) {
  --visits_left_[address];
  if (const u64 state = stage_.digest_around(cpu); state != last_state_) {
    stop_if_asked();
    last_state_ = state;
    last_effect_ = judge(cpu, state);
    wanted_.clear();
    for (const auto& [each, left] : visits_left_) {
      if (left != 0) {
        wanted_.push_back(each);
      }
    }
  }
  std::erase(wanted_, address);

  std::vector<SceneEffect>& scenes = effects_[address];
  if (scenes.empty() || scenes.back().scene != scene_->name) {
    scenes.push_back({scene_->name});
  }
  scenes.back().effect = std::max(scenes.back().effect, last_effect_);
}

Effect Survey::judge(CpuId cpu, u64 state) {
  const auto [known, is_unknown] = trials_.try_emplace(state);
  auto& [harm, held_at] = known->second;
  // Later in a scene, claims are older and budgets more spent: a pass then proves nothing for now.
  const bool is_new =
      is_unknown || (harm.victims == Victims::none && stage_.clock().now() < held_at);
  if (!is_new && harm.victims == Victims::none) {
    return {Blocks::nobody, harm.victims, harm.stall};
  }
  const Stage::Snapshot frozen = stage_.save();
  if (is_new) {
    ++trial_count_;
    held_at = frozen.clock;
    harm = watch_others(stage_, cpu, settings_.window);
    stage_.restore(frozen);
  }
  Blocks blocks = Blocks::nobody;
  if (harm.victims != Victims::none) {
    blocks =
        has_taken_lock(stage_, cpu, harm, settings_.window) ? Blocks::as_holder : Blocks::as_waiter;
    stage_.restore(frozen);
  }
  return {blocks, harm.victims, harm.stall};
}

}  // namespace pvlab::map
