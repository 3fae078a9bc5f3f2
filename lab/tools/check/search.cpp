#include "search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "lab/text/names.hpp"
#include "lab/text/quantities.hpp"
#include "lab/text/text.hpp"
#include "scheduler.hpp"

namespace pvlab::check {
namespace {

// At the run's `choice`th choice, `move` was made rather than move 0.
struct Turn {
  u32 choice;
  u32 move;
};
using Schedule = std::vector<Turn>;

class RecordingChooser : public Chooser {
 public:
  std::optional<u32> choose(u32 moves, u32 free, u64 state) final {
    const std::optional<u32> move = pick(moves, free, state);
    if (move.value_or(0) != 0) {
      schedule.push_back({choices, *move});
      disturbances += *move >= free ? 1 : 0;
    }
    ++choices;
    return move;
  }
  void restart() {
    schedule.clear();
    choices = disturbances = 0;
  }

  Schedule schedule;
  u32 choices = 0;
  u32 disturbances = 0;

 protected:
  ~RecordingChooser() = default;
  virtual std::optional<u32> pick(u32 moves, u32 free, u64 state) = 0;
};

// Skips turns that do not fit; `schedule` then shows what was really done.
class Follower final : public RecordingChooser {
 public:
  explicit Follower(std::span<const Turn> turns) : turns_(turns) {}

 private:
  std::optional<u32> pick(u32 moves, u32 /*free*/, u64 /*state*/) override {
    const auto turn = std::ranges::find(turns_, choices, &Turn::choice);
    return turn != turns_.end() && turn->move < moves ? turn->move : 0;
  }

  std::span<const Turn> turns_;
};

// Depth first, running from the start each time.
class Enumerator final : public RecordingChooser {
 public:
  explicit Enumerator(u32 bound) : bound_(bound) {}

  // False once every schedule has been tried.
  bool advance() {
    while (!path_.empty() && ++path_.back().move == path_.back().moves) {
      path_.pop_back();
    }
    return !path_.empty();
  }
  [[nodiscard]] bool met_bound() const { return met_bound_; }

 private:
  struct Branch {
    u32 move;
    u32 moves;
  };
  // About 100 MB. Beyond it states are explored again, which costs only time.
  static constexpr std::size_t most_states = 3'000'000;

  std::optional<u32> pick(u32 moves, u32 free, u64 state) override {
    if (choices < path_.size()) {
      return std::min(path_[choices].move, moves - 1);
    }
    const bool may_disturb = disturbances < bound_;
    const u32 allowed = may_disturb ? moves : free;
    met_bound_ = met_bound_ || allowed < moves;
    if (state != 0 && was_explored(state, allowed > 1)) {
      return std::nullopt;
    }
    path_.push_back({0, allowed});
    return 0;
  }

  bool was_explored(u64 state, bool is_worth_keeping) {
    const auto known = cheapest_.find(state);
    if (known != cheapest_.end() && known->second <= disturbances) {
      return true;
    }
    if (is_worth_keeping && cheapest_.size() < most_states) {
      cheapest_[state] = disturbances;
    }
    return false;
  }

  u32 bound_;
  bool met_bound_ = false;
  std::vector<Branch> path_;
  std::pmr::monotonic_buffer_resource pool_;
  // The fewest disturbances with which each state was reached.
  std::pmr::unordered_map<u64, u32> cheapest_{&pool_};
};

class Gambler final : public RecordingChooser {
 public:
  // Some bugs need a long calm and some a storm, so each run has odds of its own.
  Gambler(u64 seed, u64 run) : random_(seed, run), odds_(u64{2} << run % 5) {}

 private:
  std::optional<u32> pick(u32 moves, u32 free, u64 /*state*/) override {
    const bool disturbs = free < moves && random_.below(odds_) == 0;
    return static_cast<u32>(disturbs ? free + random_.below(moves - free) : random_.below(free));
  }

  Random random_;
  u64 odds_;
};

struct Witness {
  Fault fault;
  Schedule schedule;
  u32 disturbances;
  u32 steps;

  // A race is often only the first sign of something that is easier to understand.
  [[nodiscard]] auto rank() const {
    return std::tuple{fault == Fault::ordering, disturbances, steps};
  }
};

class ScenarioSearch {
 public:
  ScenarioSearch(Workspace& workspace, const Scenario& scenario, Verdict& verdict)
      : workspace_(workspace),
        scenario_(scenario),
        verdict_(verdict),
        coverage_(verdict.coverage.emplace_back(
            Coverage{scenario.name, scenario.summary, scenario.cpus})) {}

  void search(const Effort& effort) {
    for (u32 bound = 0; bound <= effort.bound && !coverage_.is_exhaustive; ++bound) {
      if (!enumerate(bound, effort)) {
        if (best_ && best_->fault == Fault::ordering && bound < effort.bound) {
          enumerate(bound + 1, effort);
        }
        break;
      }
    }
    for (; !best_ && !coverage_.is_exhaustive && coverage_.random < effort.random && !stops(effort);
         ++coverage_.random) {
      Gambler gambler(effort.seed, coverage_.random);
      attempt(gambler);
    }
    if (best_) {
      shrink();
      show(best_->schedule);
    }
  }

  // Returns how many of the turns could be followed.
  std::size_t show(const Schedule& schedule) {
    Follower follower(schedule);
    Execution execution(workspace_, scenario_, Tracing::on);
    play(execution, scenario_, follower, verdict_.reached);
    if (const std::optional<Failure>& failure = execution.failure()) {
      Finding finding{failure->fault, failure->message, scenario_.name, follower.disturbances};
      for (const Turn turn : follower.schedule) {
        finding.schedule += fmt::format("/{}.{}", turn.choice, turn.move);
      }
      for (const TraceLine& line : execution.trace().lines) {
        finding.trace.push_back(line);
        if (failure->fault == Fault::ordering && line.step == failure->step) {
          break;
        }
      }
      verdict_.finding = std::move(finding);
    }
    return follower.schedule.size();
  }

 private:
  // After a first failure, so many more schedules are tried for a shorter one.
  static constexpr u64 second_looks = 300;

  bool stops(const Effort& effort) {
    verdict_.was_interrupted = verdict_.was_interrupted || effort.should_stop();
    return verdict_.was_interrupted;
  }

  // True if every schedule within the bound passed.
  bool enumerate(u32 bound, const Effort& effort) {
    Enumerator enumerator(bound);
    u64 looks = 0;
    do {
      if (coverage_.systematic >= effort.systematic || looks > second_looks || stops(effort)) {
        return false;
      }
      enumerator.restart();
      attempt(enumerator);
      ++coverage_.systematic;
      looks += best_ ? 1 : 0;
    } while (enumerator.advance());
    if (!best_) {
      coverage_.bound = bound;
      coverage_.is_exhaustive = !enumerator.met_bound() && !has_long_runs_;
    }
    return !best_;
  }

  // True if this run is the best witness so far.
  bool attempt(RecordingChooser& chooser) {
    Execution execution(workspace_, scenario_, Tracing::off);
    const u64 long_runs = verdict_.reached.long_runs;
    play(execution, scenario_, chooser, verdict_.reached);
    has_long_runs_ = has_long_runs_ || verdict_.reached.long_runs != long_runs;
    if (!execution.failure()) {
      return false;
    }
    Witness witness{execution.failure()->fault, chooser.schedule, chooser.disturbances,
                    execution.failure()->step};
    if (best_ && best_->rank() <= witness.rank()) {
      return false;
    }
    best_ = std::move(witness);
    return true;
  }

  void shrink() {
    for (std::size_t i = best_->schedule.size(); i-- != 0;) {
      Schedule fewer = best_->schedule;
      fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
      Follower follower(fewer);
      i = attempt(follower) ? best_->schedule.size() : i;
    }
  }

  Workspace& workspace_;
  const Scenario& scenario_;
  Verdict& verdict_;
  Coverage& coverage_;
  std::optional<Witness> best_;
  bool has_long_runs_ = false;
};

Schedule parse_turns(std::span<const std::string_view> words) {
  constexpr Limits limits{.max = Execution::most_steps};
  Schedule schedule;
  for (const std::string_view word : words) {
    const std::vector<std::string_view> numbers = split(word, '.');
    if (numbers.size() != 2) {
      throw InputError(fmt::format("{} is not CHOICE.MOVE. Copy the schedule from a failed check.",
                                   in_quotes(word)));
    }
    schedule.push_back({static_cast<u32>(parse_quantity(numbers[0], limits)),
                        static_cast<u32>(parse_quantity(numbers[1], limits))});
  }
  return schedule;
}

}  // namespace

Verdict search(const Subject& subject, const Effort& effort) {
  Workspace workspace;
  Verdict verdict{subject.name, subject.is_lock, subject.counters};
  for (const Scenario& scenario : subject.scenarios) {
    if (verdict.finding || verdict.was_interrupted) {
      break;
    }
    if (!scenario.varies ||
        (verdict.reached.dependencies >> static_cast<u32>(*scenario.varies) & 1U) != 0) {
      ScenarioSearch(workspace, scenario, verdict).search(effort);
    }
  }
  return verdict;
}

Verdict replay(const Subject& subject, std::string_view schedule) {
  const std::vector<std::string_view> words = split(schedule, '/');
  std::vector<std::string> names;
  names.reserve(subject.scenarios.size());
  for (const Scenario& scenario : subject.scenarios) {
    names.push_back(scenario.name);
  }
  const Scenario& scenario = subject.scenarios[index_of_name(words.front(), names, "scenario")];
  const Schedule turns = parse_turns(std::span(words).subspan(1));

  Workspace workspace;
  Verdict verdict{subject.name, subject.is_lock, subject.counters};
  if (ScenarioSearch(workspace, scenario, verdict).show(turns) != turns.size()) {
    throw InputError(
        fmt::format("this schedule does not fit {}. It holds only for the code and parameters "
                    "that it came from; check again without it.",
                    subject.name));
  }
  verdict.coverage.front().systematic = 1;
  return verdict;
}

}  // namespace pvlab::check
