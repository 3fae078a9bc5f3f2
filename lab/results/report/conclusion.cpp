#include "conclusion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "host_settings.hpp"
#include "lab/runs/noise.hpp"
#include "lab/runs/standings.hpp"
#include "lab/runs/unreached.hpp"
#include "lab/text/numbers.hpp"
#include "lab/text/text.hpp"
#include "ranks.hpp"

namespace pvlab {
namespace {

using Phrases = std::vector<std::string>;
using Contests = std::vector<const ScenarioSummary*>;

// More scenarios than these, or more tied rivals, are counted and not named.
constexpr std::size_t most_spelled_out = 3;
constexpr double far_behind = 0.1;

std::string listed(Phrases items) {
  if (items.size() < 2) {
    return join(items, "");
  }
  const std::string last = items.back();
  items.pop_back();
  return join(items, ", ") + " and " + last;
}

// Values under their keys, in the order in which the keys first came.
template <class Value>
class Grouped {
 public:
  void add(const std::string& key, Value value) {
    const auto [place, is_new] = places_.try_emplace(key, groups_.size());
    if (is_new) {
      groups_.emplace_back(key, std::vector<Value>());
    }
    groups_[place->second].second.push_back(std::move(value));
  }
  [[nodiscard]] auto begin() const { return groups_.begin(); }
  [[nodiscard]] auto end() const { return groups_.end(); }

 private:
  std::map<std::string, std::size_t> places_;
  std::vector<std::pair<std::string, std::vector<Value>>> groups_;
};

struct Podium {
  std::vector<const Contender*> first;  // those that tie for it
  std::vector<const Contender*> behind;

  explicit Podium(const ScenarioSummary& contest) {
    for (const Contender* contender : in_rank_order(contest)) {
      if (contender->to_best) {
        (ties_with_best(*contender) ? first : behind).push_back(contender);
      }
    }
  }
  [[nodiscard]] bool has_winner() const { return first.size() == 1 && !behind.empty(); }
};

// Why a contender must be named. It is empty if there are no words for it.
using Reason = std::optional<std::string> (*)(const ScenarioSummary&, const Contender&);

// If none has failed and all lack a rank for one reason, that is said once and names nobody.
std::optional<std::string> shared_reason_in(const ScenarioSummary& contest) {
  const std::string why = why_unranked(contest, contest.contenders.front());
  const bool is_shared = std::ranges::all_of(contest.contenders, [&](const Contender& one) {
    return !one.to_best && one.status == RunStatus::ok && why_unranked(contest, one) == why;
  });
  return is_shared ? std::optional(why) : std::nullopt;
}

// Any of these might have won.
std::optional<std::string> reason_for_no_rank(const ScenarioSummary& contest,
                                              const Contender& contender) {
  if (contender.to_best || shared_reason_in(contest)) {
    return std::nullopt;
  }
  const std::string why = why_unranked(contest, contender);
  if (why != not_ranked) {
    return why;
  }
  return contest.best ? std::optional<std::string>("") : std::nullopt;
}

std::optional<std::string> reason_for_doubt(const ScenarioSummary& contest,
                                            const Contender& contender) {
  if (!contender.to_best) {
    return std::nullopt;
  }
  if (contender.liveness == Liveness::unknown) {
    return "may hang";
  }
  if (contender.liveness == Liveness::starved && ties_with_best(contender)) {
    return "starved vCPUs";
  }
  if (contender.is_unsettled() || contender.digest.states) {
    return contender.is_unsettled() ? "unsettled" : "two states";
  }
  // Among many rivals this is not what the user asked, unless it is a variant. Its note is enough.
  if (const std::optional<Unreached> unreached = unreached_difference(contest, contender);
      unreached && (contest.contenders.size() <= most_spelled_out ||
                    contender.name.find(':') != std::string::npos)) {
    return "ran only the code that it shares with " + unreached->rival;
  }
  return std::nullopt;
}

// Puts the contests of locks, or of host settings, into words.
class Narrator {
 public:
  struct Terms {
    std::string rival;        // "lock"
    std::string contest;      // "scenario"
    std::string preposition;  // before a contest's name
  };

  Narrator(Contests contests, Terms terms) : all_(std::move(contests)), terms_(std::move(terms)) {
    std::set<std::string> names;
    for (const ScenarioSummary* contest : all_) {
      names.insert(contest->name);
    }
    names_contests_ = all_.size() <= most_spelled_out && names.size() == all_.size();
  }

  [[nodiscard]] std::string tell() const {
    return (names_contests_ ? each_outcome() + stragglers() : tally() + steadiest()) +
           missing_intervals() + name_those("Not ranked", reason_for_no_rank) +
           name_those("Ranked, but in doubt", reason_for_doubt);
  }

  // With a space before it, and empty if there is only one contest.
  [[nodiscard]] std::string where(const Contests& some) const {
    if (all_.size() == 1) {
      return "";
    }
    Phrases names;
    for (const ScenarioSummary* contest : some) {
      names.push_back(contest->name);
    }
    const std::string whole = counted(all_.size(), terms_.contest);
    return fmt::format(" {} {}", terms_.preposition,
                       some.size() == all_.size()
                           ? (all_.size() == 2 ? "both " + terms_.contest + "s" : "all " + whole)
                       : names_contests_ ? listed(names)
                                         : fmt::format("{} of {}", some.size(), whole));
  }

 private:
  [[nodiscard]] std::string outcome_of(const ScenarioSummary& contest) const {
    const Podium podium(contest);
    if (podium.first.empty()) {
      const std::string why = shared_reason_in(contest).value_or(not_ranked);
      return fmt::format("no {} is ranked{}", terms_.rival,
                         why == not_ranked ? "" : " (all " + why + ")");
    }
    const std::string& leader = podium.first.front()->name;
    if (podium.first.size() == 1) {
      return podium.has_winner() ? leader + " is fastest"
                                 : fmt::format("only {} is ranked", leader);
    }
    const char* verb = podium.behind.empty() ? "tie" : "tie for first place";
    if (podium.first.size() > most_spelled_out) {
      return podium.first.size() == contest.contenders.size()
                 ? fmt::format("all {} tie", counted(podium.first.size(), terms_.rival))
                 : fmt::format("{} and {} others {}", leader, podium.first.size() - 1, verb);
    }
    Phrases names;
    for (const Contender* contender : podium.first) {
      names.push_back(contender->name);
    }
    std::ranges::sort(names);
    return fmt::format("{} {}", listed(names), verb);
  }

  // How far one winner is ahead in these contests.
  [[nodiscard]] std::string margin(const Contests& won) const {
    std::set<std::string> seconds;
    std::set<double> shares;
    for (const ScenarioSummary* contest : won) {
      const Contender* second = Podium(*contest).behind.front();
      seconds.insert(second->name);
      shares.insert(second->to_best->value);
    }
    const std::string next = seconds.size() == 1 ? *seconds.begin() : "the next " + terms_.rival;
    if (*shares.begin() == 0) {
      return *shares.rbegin() == 0 ? fmt::format(", where {} gets nothing done", next) : "";
    }
    const std::string least = show_ratio(1 / *shares.rbegin());
    const std::string most = show_ratio(1 / *shares.begin());
    if (most == show_ratio(1)) {
      return fmt::format(", under 1% ahead of {}", next);
    }
    return fmt::format(", at {} times the throughput of {}",
                       least == most ? most : least + " to " + most, next);
  }

  [[nodiscard]] std::string each_outcome() const {
    Grouped<const ScenarioSummary*> outcomes;
    for (const ScenarioSummary* contest : all_) {
      outcomes.add(outcome_of(*contest), contest);
    }
    Phrases clauses;
    for (const auto& [outcome, contests] : outcomes) {
      clauses.push_back(outcome + where(contests) +
                        (Podium(*contests.front()).has_winner() ? margin(contests) : ""));
    }
    return join(clauses, "; ") + ".";
  }

  // Of the contest with the widest gap.
  [[nodiscard]] std::string stragglers() const {
    double least = far_behind;
    std::string sentence;
    for (const ScenarioSummary* contest : all_) {
      const Podium podium(*contest);
      const bool margin_said_it = podium.has_winner() && podium.behind.size() == 1;
      if (podium.behind.empty() || margin_said_it ||
          podium.behind.back()->to_best->value >= least) {
        continue;
      }
      least = podium.behind.back()->to_best->value;
      Phrases names;
      double most = 0;
      for (const Contender* contender : podium.behind) {
        if (contender->to_best->value < far_behind) {
          names.push_back(contender->name);
          most = std::max(most, contender->to_best->value);
        }
      }
      sentence = fmt::format(" {} {} {}% of the best{}.", listed(names),
                             names.size() == 1 ? "reaches only" : "reach at most",
                             show_percentage(most), where({contest}));
    }
    return sentence;
  }

  [[nodiscard]] std::string tally() const {
    Grouped<const ScenarioSummary*> winners;
    Contests tied;
    Contests open;
    for (const ScenarioSummary* contest : all_) {
      if (const Podium podium(*contest); podium.has_winner()) {
        winners.add(podium.first.front()->name, contest);
      } else {
        (podium.first.size() > 1 ? tied : open).push_back(contest);
      }
    }
    std::vector by_wins(winners.begin(), winners.end());
    std::ranges::stable_sort(by_wins, std::greater(), [](auto& one) { return one.second.size(); });
    Phrases clauses;
    // Only the first clause says what is counted.
    const auto add = [&](const std::string& outcome, const Contests& some) {
      if (!some.empty()) {
        clauses.push_back(outcome + (clauses.empty()
                                         ? where(some)
                                         : fmt::format(" {} {}", terms_.preposition, some.size())));
      }
    };
    for (const auto& [name, won] : by_wins) {
      add(clauses.empty() ? name + " is fastest" : name, won);
    }
    add("first place is a tie", tied);
    add(fmt::format("fewer than two {}s are ranked", terms_.rival), open);
    return join(clauses, ", ") + ".";
  }

  // Wins alone would favour a lock that collapses elsewhere.
  [[nodiscard]] std::string steadiest() const {
    Grouped<double> shares;
    for (const ScenarioSummary* contest : all_) {
      for (const Contender& contender : contest->contenders) {
        if (contender.to_best) {
          shares.add(contender.name, contender.to_best->value);
        }
      }
    }
    NamedRatio floor;
    for (const auto& [name, values] : shares) {
      if (values.size() == all_.size() && std::ranges::min(values) > floor.value) {
        floor = {name, std::ranges::min(values)};
      }
    }
    return floor.value == 0 || floor.value == 1
               ? ""
               : fmt::format(" At its worst, {} still reaches {}% of the best.", floor.name,
                             show_percentage(floor.value));
  }

  [[nodiscard]] std::string missing_intervals() const {
    Contests unsure;
    std::ranges::copy_if(all_, std::back_inserter(unsure), [](const ScenarioSummary* contest) {
      const Podium podium(*contest);
      return podium.has_winner() && !podium.behind.front()->to_best->interval;
    });
    return unsure.empty() ? ""
                          : fmt::format(" The lead lacks a confidence interval{}; raise --repeat.",
                                        where(unsure));
  }

  [[nodiscard]] std::string name_those(std::string_view heading, Reason reason) const {
    Grouped<const ScenarioSummary*> places;  // by name and reason
    for (const ScenarioSummary* contest : all_) {
      for (const Contender& contender : contest->contenders) {
        if (const std::optional<std::string> why = reason(*contest, contender)) {
          places.add(contender.name + '\n' + *why, contest);
        }
      }
    }
    Grouped<std::string> names;  // by reason and place
    for (const auto& [key, contests] : places) {
      const std::size_t cut = key.rfind('\n');
      names.add(std::string(trim(key.substr(cut + 1) + where(contests))), key.substr(0, cut));
    }
    Phrases clauses;
    for (const auto& [why, some] : names) {
      clauses.push_back(listed(some) + (why.empty() ? "" : " (" + why + ")"));
    }
    return clauses.empty() ? "" : fmt::format(" {}: {}.", heading, join(clauses, "; "));
  }

  Contests all_;
  Terms terms_;
  bool names_contests_ = false;
};

Contests contests_among(std::span<const ScenarioSummary> scenarios, CellKind kind) {
  Contests contests;
  for (const ScenarioSummary& scenario : scenarios) {
    if (scenario.contenders.size() > 1 && kind_of(scenario) == kind) {
      contests.push_back(&scenario);
    }
  }
  return contests;
}

// Simulated and real figures are never counted together.
void add_findings(Phrases& paragraphs, const Report& report, CellKind kind, bool mixes_kinds) {
  const std::string origin = kind == CellKind::simulated ? "Simulated "
                             : mixes_kinds               ? "Real "
                                                         : "";
  if (const Contests contests = contests_among(report.scenarios, kind); !contests.empty()) {
    const bool sums = std::ranges::any_of(
        contests, [](const ScenarioSummary* contest) { return contest->config().shape.vms > 1; });
    const Narrator narrator(contests, {has_lock(contests.front()->config()) ? "lock" : "variant",
                                       report.is_sweep ? "cell" : "scenario", "in"});
    // A sweep may have other cells, which have no rivals.
    const bool is_one_of_several = contests.size() == 1 && report.scenarios.size() > 1;
    paragraphs.push_back((origin.empty() ? "Result" : origin + "result") +
                         (is_one_of_several ? " of " + contests.front()->name : "") + ": " +
                         narrator.tell() + (sums ? " Throughput is summed over the VMs." : ""));
  }
}

void add_host_settings(Phrases& paragraphs, std::span<const ScenarioSummary> settings,
                       CellKind kind, bool mixes_kinds) {
  if (const Contests contests = contests_among(settings, kind); !contests.empty()) {
    paragraphs.push_back(fmt::format("{} settings{}: {}",
                                     kind == CellKind::simulated ? "Simulated host"
                                     : mixes_kinds               ? "Real host"
                                                                 : "Host",
                                     contests.size() == 1 ? " for " + contests.front()->name : "",
                                     Narrator(contests, {"setting", "case", "for"}).tell()));
  }
}

// A caveat opens with its gist, as in "Unreliable: other work took...".
void add_caveats(Phrases& paragraphs, const Report& report) {
  Contests all;
  Grouped<const ScenarioSummary*> gists;
  for (const ScenarioSummary& scenario : report.scenarios) {
    all.push_back(&scenario);
    if (const std::optional<std::string> caveat = caveat_on(scenario)) {
      gists.add(caveat->substr(0, std::min(caveat->find(':'), caveat->size() - 1)), &scenario);
    }
  }
  const Narrator narrator(all, {"", report.is_sweep ? "cell" : "scenario", "in"});
  for (const auto& [gist, scenarios] : gists) {
    paragraphs.push_back(all.size() == 1
                             ? caveat_on(*all.front()).value()
                             : gist + narrator.where(scenarios) + "; the notes say why.");
  }
}

}  // namespace

std::vector<std::string> conclusion_of(const Report& report) {
  const bool mixes_kinds = std::ranges::any_of(report.scenarios, [&](const ScenarioSummary& one) {
    return kind_of(one) != kind_of(report.scenarios.front());
  });
  const std::vector<ScenarioSummary> settings =
      report.is_sweep ? host_settings_compared(report.scenarios) : std::vector<ScenarioSummary>();
  Phrases paragraphs;
  for (const CellKind kind : {CellKind::simulated, CellKind::real}) {
    add_findings(paragraphs, report, kind, mixes_kinds);
    add_host_settings(paragraphs, settings, kind, mixes_kinds);
  }
  if (!paragraphs.empty()) {
    add_caveats(paragraphs, report);
  }
  if (report.interrupted) {
    // A sweep is also left unfinished by a host that lacks KVM or memory.
    paragraphs.emplace_back(report.is_sweep
                                ? "Unfinished: some of the sweep's runs have not been made."
                                : "Interrupted: this is what had been measured by then.");
  }
  for (std::string& text : paragraphs) {
    text = printable(text);
  }
  return paragraphs;
}

std::string render_conclusion(const Report& report, std::size_t width) {
  std::string lines;
  for (const std::string& text : conclusion_of(report)) {
    lines += paragraph("", text, width);
  }
  return lines;
}

}  // namespace pvlab
