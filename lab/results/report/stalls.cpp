#include "stalls.hpp"

#include <fmt/core.h>

#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"

namespace pvlab {
namespace {

std::string name_of_cpu(CpuId cpu, const Config& config) {
  return fmt::format("{} {}", config.engine == EngineKind::native ? "thread" : "vCPU", number(cpu));
}

std::string overtakings_of(const Stall& stall) {
  return "passed over at least " + counted(stall.passed_over, "time");
}

std::string describe(const StallCause& cause, const Stall& stall, const Config& config) {
  const std::string time = show_time(cause.time);
  const bool several = cause.vcpu_count > 1;
  const std::string who = name_of_cpu(cause.vcpu.value_or(stall.vcpu), config) +
                          (several ? " and " + counted(cause.vcpu_count - 1, "other") : "");
  const char* was = several ? "were" : "was";
  switch (cause.kind) {
    case CauseKind::holder_preempted:
      return fmt::format("the holder{}, {}, {} preempted for {}", several ? "s" : "", who, was,
                         time);
    case CauseKind::next_preempted:
      return fmt::format("{} {} next in line and off the CPU for {}", who, was, time);
    case CauseKind::next_halted:
      return fmt::format("{} {} next in line and halted for {}", who, was, time);
    case CauseKind::self_preempted:
      return "it was itself off the CPU for " + time;
    case CauseKind::long_hold:
      return fmt::format("{} held the lock for {}", who, time);
    case CauseKind::lock_idle:
      return fmt::format("nobody took the released lock for {}, cause unknown", time);
    case CauseKind::passed_over:
      return fmt::format("{} in {}", overtakings_of(stall), time);
    case CauseKind::queue:
      return fmt::format("those ahead of it took {}", time);
    case CauseKind::unknown:
      break;
  }
  return cause.time == stall.wait ? "cause unknown" : "cause unknown for " + time;
}

}  // namespace

std::string describe_causes(const Stall& stall, const Config& config) {
  std::vector<std::string> parts;
  bool told_overtakings = false;
  for (const StallCause& cause : stall.causes) {
    if (parts.empty() || cause.time * 10 >= stall.wait) {
      parts.push_back(describe(cause, stall, config));
      told_overtakings |= cause.kind == CauseKind::passed_over;
    }
  }
  // A few can come of two vCPUs reading their clocks in one order and queueing in the other.
  if (!told_overtakings && stall.passed_over >= config.shape.vcpus_per_vm) {
    parts.push_back(overtakings_of(stall));
  }
  return join(parts, "; ");
}

std::string render_stalls(const Contender& experiment, Colour colour) {
  std::vector<std::pair<const Stall*, std::size_t>> longest;  // each with its run
  for (std::size_t run = 0; run < experiment.runs.size(); ++run) {
    for (const Stall& stall : experiment.runs[run]->stall_report.stalls) {
      longest.emplace_back(&stall, run);
    }
  }
  std::stable_sort(longest.begin(), longest.end(),
                   [](const auto& a, const auto& b) { return a.first->wait > b.first->wait; });
  longest.resize(std::min(longest.size(), kept_wait_count));

  const Config& config = experiment.runs.front()->config;
  std::string text;
  for (const auto& [stall, run] : longest) {
    std::string where = config.shape.vms > 1 ? fmt::format("vm{} ", stall->vm) : "";
    where += name_of_cpu(stall->vcpu, config);
    where += stall->in_interrupt ? " in an interrupt" : "";
    where += stall->start < 0ns ? " from the warm-up" : " at " + show_time(stall->start);
    where += experiment.runs.size() > 1 ? fmt::format(" of run {}", run + 1) : "";
    where += stall->finished ? "" : ", unfinished";
    text += paragraph(fmt::format("{:>8}  ", show_time(stall->wait)),
                      where + ": " + describe_causes(*stall, config));
  }
  return text.empty() ? "" : "\n" + paint("Longest waits", Tone::strong, colour) + "\n" + text;
}

}  // namespace pvlab
