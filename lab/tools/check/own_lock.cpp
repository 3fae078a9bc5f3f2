#include "own_lock.hpp"

#include <fmt/core.h>

#include <csetjmp>

#include "lab/engines/own_lock/own_lock.hpp"
#include "lab/engines/own_lock/watchdog.hpp"
#include "workspace.hpp"

namespace pvlab::check {
namespace {

using own::Mishap;

class WatchedCheck {
 public:
  explicit WatchedCheck(const Subject& subject) : subject_(subject) {}

  Verdict run(Effort effort, const std::function<Verdict(const Effort&)>& examine) {
    effort.should_stop = [this, should_stop = effort.should_stop] {
      watchdog_.note_sign_of_life();
      return has_stalled_ || should_stop();
    };
    // This way out abandons the search's memory: some megabytes, once for each lock.
    if (sigsetjmp(way_out_, 0) != 0) {
      return failure_between_steps(
          mishap_.kind == Mishap::Kind::fault ? Fault::crash : Fault::livelock,
          "it " + mishap_.in_words());
    }
    try {
      return examine(effort);
    } catch (const std::logic_error& error) {
      return failure_between_steps(Fault::crash, error.what());
    }
  }

 private:
  void escape(const Mishap& mishap) {
    if (is_in_checked_code && mishap.kind == Mishap::Kind::long_stall && !model().is_traced) {
      return;  // The checker limits a schedule's steps itself.
    }
    if (is_in_checked_code) {
      has_stalled_ = has_stalled_ || mishap.kind == Mishap::Kind::stall;
      const std::string line =
          model().is_traced ? subject_.own->source_line_at(mishap.instruction) : "";
      watchdog_.note_sign_of_life();
      model().fail(mishap.kind == Mishap::Kind::fault ? Fault::crash : Fault::livelock,
                   fmt::format("CPU {}{} {}.", number(model().cpu),
                               line.empty() ? "" : " at " + line, mishap.in_words()));
    }
    mishap_ = mishap;
    siglongjmp(way_out_, 1);
  }

  [[nodiscard]] Verdict failure_between_steps(Fault fault, const std::string& cause) const {
    const Scenario& first = subject_.scenarios.front();
    Verdict verdict{subject_.name};
    verdict.coverage.push_back({first.name, first.summary, first.cpus});
    verdict.finding = {fault,
                       fmt::format("in boot(), a constructor or a spin's condition: {}.", cause)};
    return verdict;
  }

  const Subject& subject_;
  own::Watchdog watchdog_{[this](const Mishap& mishap) { escape(mishap); }};
  sigjmp_buf way_out_{};
  Mishap mishap_;
  bool has_stalled_ = false;
};

}  // namespace

Verdict watch_over(const Subject& subject, const Effort& effort,
                   const std::function<Verdict(const Effort&)>& examine) {
  if (!subject.own) {
    return examine(effort);
  }
  Verdict verdict = WatchedCheck(subject).run(effort, examine);
  verdict.sha256 = subject.own->sha256();
  return verdict;
}

}  // namespace pvlab::check
