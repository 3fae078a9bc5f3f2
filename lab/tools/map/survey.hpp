// Plays scenes, and holds a trial at each instruction on the way.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "map.hpp"
#include "pace.hpp"
#include "scenes.hpp"
#include "trial.hpp"

namespace pvlab::map {

struct Interrupted {};

class Survey : Observer {
 public:
  using Effects = std::map<GuestAddress, std::vector<SceneEffect>>;

  Survey(Stage& stage, const MapSettings& settings);

  // These two throw LockFailure and Interrupted.
  // Freezes the subject at every instruction.
  void play_scripted(const Scene& scene);
  // Freezes whoever comes to an instruction that few scenes have reached, and no scripted one.
  void play_mixed(const Scene& scene);

  // Has every instruction of the lock.
  [[nodiscard]] const Effects& effects() const { return effects_; }
  [[nodiscard]] u64 trial_count() const { return trial_count_; }

 private:
  struct Trial {
    Harm harm;
    Ticks held_at;
  };

  void play(const Scene& scene);
  void perform(Step step);
  void finish_scene();
  bool turn(CpuId cpu, Pace pace);
  bool wait(CpuId cpu);
  void start_observing(CpuId cpu);
  void stop_if_asked() const;

  [[nodiscard]] const Addresses& wanted() const override { return wanted_; }
  void reached(CpuId cpu, GuestAddress address) override;
  Effect judge(CpuId cpu, u64 state);

  Stage& stage_;
  const MapSettings& settings_;
  Stage::Snapshot booted_;
  Effects effects_;
  std::set<GuestAddress> sought_;  // by the mixed scenes
  // By Stage::digest_around(): others cannot tell apart two freezes that differ only in registers.
  std::unordered_map<u64, Trial> trials_;
  u64 trial_count_ = 0;

  const Scene* scene_ = nullptr;
  bool is_scripted_ = false;

  // Of the present step.
  Addresses wanted_;
  std::map<GuestAddress, u32> visits_left_;
  std::optional<u64> last_state_;
  Effect last_effect_;
};

}  // namespace pvlab::map
