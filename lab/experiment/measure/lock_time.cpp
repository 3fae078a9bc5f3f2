// Joins the vCPUs' logs with the scheduler's, at the sampled instants.
#include "recording.hpp"

namespace pvlab {
namespace {

// With fewer, a share's standard error can exceed 5 points.
constexpr u64 fewest_instants = 100;

enum Seen : u8 { nobody = 0, waiter = 1, running_holder = 2, preempted_holder = 4 };

// Drawing an instant costs far more than looking it up.
class Instants {
 public:
  explicit Instants(const Recording& recording) {
    for (u64 index = 0; recording.grid.instant(index) < recording.end(); ++index) {
      times_.push_back(recording.grid.instant(index));
    }
  }

  [[nodiscard]] std::size_t size() const { return times_.size(); }
  [[nodiscard]] std::size_t first_from(Ticks time) const {
    return std::lower_bound(times_.begin(), times_.end(), time) - times_.begin();
  }

  [[nodiscard]] std::vector<bool> covered_by(const std::vector<TickInterval>& spells) const {
    std::vector<bool> covered(size());
    for (const TickInterval& spell : spells) {
      for (std::size_t i = first_from(spell.start); i < size() && times_[i] < spell.end; ++i) {
        covered[i] = true;
      }
    }
    return covered;
  }

 private:
  std::vector<Ticks> times_;
};

std::vector<Acquisition> logged(const ExperimentMemory& memory, CpuId cpu, Context context) {
  const std::span<const Acquisition> samples = memory.samples(cpu, context);
  std::vector<Acquisition> log(samples.begin(), samples.end());
  if (const std::optional<Acquisition> last = unfinished(memory.track(cpu, context))) {
    log.push_back(*last);
  }
  return log;
}

}  // namespace

std::optional<LockTime> sample_lock_time(const Recording& recording, VmId vm) {
  const ExperimentMemory& memory = recording.experiments[vm];
  const Instants instants(recording);
  if (instants.size() < std::min(fewest_instants, recording.grid.count) || instants.size() == 0) {
    return std::nullopt;
  }
  const u32 locks = memory.lock_count();
  std::vector<u8> seen(locks * instants.size());
  for (const CpuId cpu : IdRange<CpuId>(recording.shape.vcpus_per_vm)) {
    const SampledSteal& steal = recording.preempted[recording.shape.vcpu(vm, cpu)];
    const std::vector<bool> preempted = instants.covered_by(steal.spells);
    for (const auto& [spell, lock] : steal.holds) {
      const std::size_t end = instants.first_from(spell.end);
      for (std::size_t i = instants.first_from(spell.start); i < end; ++i) {
        seen[lock % locks * instants.size() + i] |= preempted_holder;
      }
    }
    for (const Context context : {Context::task, Context::interrupt}) {
      std::size_t i = 0;  // a log is in order, and a forged one must not take longer
      for (const Acquisition& entry : logged(memory, cpu, context)) {
        const std::size_t row = entry.lock % locks * instants.size();
        const std::size_t acquired = instants.first_from(entry.acquired);
        const std::size_t released = instants.first_from(entry.released);
        for (i = std::max(i, instants.first_from(entry.requested)); i < acquired; ++i) {
          seen[row + i] |= preempted[i] ? nobody : waiter;
        }
        for (; i < released; ++i) {
          seen[row + i] |= preempted[i] ? preempted_holder : running_holder;
        }
      }
    }
  }

  std::array<u64, 8> counts{};
  for (const u8 flags : seen) {
    // Among several readers, one that is preempted is the one that matters.
    ++counts.at(std::bit_floor(flags));
  }
  const Nanos elapsed = recording.window.length();
  const auto share = [&](Seen state) {
    return Nanos{static_cast<i64>(__uint128_t{counts.at(state)} *
                                  static_cast<u64>(elapsed.count()) / seen.size())};
  };
  LockTime time{share(running_holder), share(preempted_holder), share(waiter)};
  time.free = elapsed - time.held_running - *time.held_preempted - time.free_with_waiters;
  if (!recording.sees_preemption) {
    time.held_running += *std::exchange(time.held_preempted, std::nullopt);
  }
  return time;
}

}  // namespace pvlab
