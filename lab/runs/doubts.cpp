#include "doubts.hpp"

#include <fmt/core.h>

#include <map>

#include "lab/experiment/liveness.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "unreached.hpp"

namespace pvlab {
namespace {

constexpr double tolerable_meter_share = 0.1;
constexpr std::size_t most_doubted = 6;

const char* reason_for(Settling settling) {
  constexpr std::array reasons{"",
                               "the vCPUs had too few slices",
                               "too few preemptions had hit the lock",
                               "its rate was still changing",
                               "its rate varied too much",
                               "--duration is too short to show its rate",
                               "pvlab was suspended",
                               "the reason is not known to this release"};
  static_assert(reasons.size() == settling_names.size());
  return reasons.at(static_cast<std::size_t>(settling));
}

std::optional<std::string> starvation_in(const Contender& contender) {
  for (const RunResult* run : contender.runs) {
    const std::vector<VcpuResult> starved = starved_vcpus(*run);
    if (run->liveness != Liveness::starved || starved.empty()) {
      continue;
    }
    const VmId vm = starved.front().vm;
    std::vector<CpuId> cpus;
    for (const VcpuResult& vcpu : starved) {
      if (vcpu.vm == vm) {
        cpus.push_back(vcpu.id);
      }
    }
    return fmt::format("starved {}{}, which got through once the others stopped asking",
                       cpus.size() <= 8 ? name_vcpus(cpus) : counted(cpus.size(), "vCPU"),
                       run->vms.size() > 1 ? fmt::format(" of VM {}", number(vm)) : "");
  }
  return std::nullopt;
}

}  // namespace

std::string some_of(std::vector<std::string> names, std::size_t most) {
  if (const std::size_t count = names.size(); count > most + 1) {
    names.resize(most);
    names.push_back(fmt::format("and {} more", count - most));
  }
  return join(names, ", ");
}

std::vector<std::string> doubts_about(const ScenarioSummary& scenario, const Contender& contender) {
  std::vector<std::string> doubts;
  if (contender.status != RunStatus::ok) {
    return doubts;
  }
  if (contender.is_unsettled()) {
    doubts.push_back(fmt::format("not settled, because {}", reason_for(*contender.settling)));
  }
  if (const auto& states = contender.digest.states) {
    doubts.push_back(fmt::format("two states, {}/s in {} and {}/s in {}",
                                 show_rate(states->front().mean),
                                 counted(states->front().count, "run"),
                                 show_rate(states->back().mean), states->back().count));
  }
  if (contender.liveness == Liveness::unknown) {
    doubts.emplace_back("some vCPUs were still waiting at the end, so it may hang");
  }
  if (const std::optional<std::string> starvation = starvation_in(contender)) {
    doubts.push_back(*starvation);
  }
  if (const std::optional<Unreached> unreached = unreached_difference(scenario, contender)) {
    doubts.push_back(fmt::format("the code that tells it from {} was never reached ({})",
                                 unreached->rival, unreached->evidence));
  }
  return doubts;
}

std::vector<std::string> warnings_of_doubts(std::span<const ScenarioSummary> scenarios) {
  std::map<std::string_view, std::vector<std::string>> names_by_warning;
  for (const ScenarioSummary& scenario : scenarios) {
    for (const Contender& contender : scenario.contenders) {
      const auto warn_if = [&](bool applies, std::string_view warning) {
        if (applies && contender.status == RunStatus::ok) {
          names_by_warning[warning].push_back(
              scenarios.size() > 1 ? fmt::format("{} ({})", contender.name, scenario.name)
                                   : contender.name);
        }
      };
      const Config& config = contender.runs.front()->config;
      const bool is_at_limit = config.chooses_warm_up && config.chooses_duration;
      warn_if(contender.is_unsettled() && is_at_limit,
              "the rate of {} had not settled within pvlab's limit. Give a longer --warm-up and "
              "--duration.");
      warn_if(contender.is_unsettled() && !is_at_limit,
              "the rate of {} had not settled, and may be far off. Leave out --warm-up and "
              "--duration, or raise them.");
      warn_if(contender.digest.states.has_value(),
              "the runs of {} fell into two states, which no mean describes. See each run with "
              "--format csv, or try a longer --warm-up.");
      warn_if(contender.liveness == Liveness::unknown,
              "pvlab cannot tell whether {} hangs: a hold or --timeout outlasted the wind-down. "
              "Keep holds under 100 ms, or raise --timeout.");
      // Among many locks the remark is enough: cna has nothing to do on any host of one node.
      const bool has_settings = contender.name.find(':') != std::string::npos;
      warn_if((has_settings || scenario.contenders.size() == 2) &&
                  unreached_difference(scenario, contender),
              "the code that tells {} from a rival was never reached, so the runs say nothing "
              "about it. Choose conditions that reach it, such as more vCPUs or preemption.");
      warn_if(contender.runs.front()->meter_share > tolerable_meter_share,
              "the meter took over a tenth of the time of an acquisition of {}, and hides "
              "differences. Use --meter sampled.");
    }
  }
  std::vector<std::string> warnings;
  warnings.reserve(names_by_warning.size());
  for (const auto& [warning, names] : names_by_warning) {
    warnings.push_back(fmt::format(fmt::runtime(warning), some_of(names, most_doubted)));
  }
  return warnings;
}

}  // namespace pvlab
