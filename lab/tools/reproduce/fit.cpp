#include "fit.hpp"

#include <fmt/core.h>

#include <cmath>

#include "lab/options/rerun.hpp"
#include "lab/text/text.hpp"
#include "lab/text/toml_file.hpp"
#include "minimise.hpp"
#include "points.hpp"
#include "scale.hpp"

namespace pvlab::reproduce {
namespace {

// On a logarithmic axis, to three digits.
std::string value_at(double coordinate, Limits range) {
  const auto least = static_cast<double>(range.min);
  const double exact = least * std::pow(static_cast<double>(range.max) / least, coordinate);
  const double step = std::max(1.0, std::pow(10, std::floor(std::log10(exact)) - 2));
  const auto rounded = static_cast<u64>(std::llround(std::round(exact / step) * step));
  return spell_quantity(std::clamp(rounded, range.min, range.max), range.unit);
}

std::vector<Settings> combinations_of_choices(const Model& model) {
  std::vector<Settings> all(1);
  for (const FittedValue& fitted : model.fitted) {
    std::vector<Settings> longer;
    for (const std::string& choice : fitted.among) {
      for (Settings settings : all) {
        settings[fitted.name] = choice;
        longer.push_back(std::move(settings));
      }
    }
    if (!longer.empty()) {
      all = std::move(longer);
    }
  }
  return all;
}

class Fitter {
 public:
  Fitter(const StudyFile& study, std::size_t model, const PlanRunner& run)
      : study_(study), model_(study.models.at(model)), run_(run) {
    for (const Case& one : study.cases) {
      for (const Row& row : one.rows) {
        if (one.model == model && one.is_fitted && row.baseline) {
          baselines_.push_back({&one, &row, *row.baseline});
        }
      }
    }
    for (const FittedValue& fitted : model_.fitted) {
      if (fitted.among.empty()) {
        axes_.push_back(&fitted);
      }
    }
  }

  std::optional<Fit> fit() {
    std::optional<Fit> best;
    if (model_.fitted.empty() || baselines_.empty()) {
      return best;
    }
    for (const Settings& choices : combinations_of_choices(model_)) {
      const Minimum found = minimise(
          [&](const Position& at) { return error_of(values_at(at, choices)); }, axes_.size());
      if (!best || found.cost < best->error) {
        best = {values_at(found.position, choices), found.cost};
      }
      best->trials = errors_.size();
    }
    return best;
  }

 private:
  struct Baseline {
    const Case* of;
    const Row* row;
    double published;
  };

  [[nodiscard]] Settings values_at(const Position& position, Settings values) const {
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      values[axes_[axis]->name] = value_at(position[axis], axes_[axis]->range);
    }
    return values;
  }

  [[nodiscard]] std::vector<BaselinePair> simulate(const Settings& values) const {
    RunPlan plan;
    std::vector<u32> repetitions;
    for (const Baseline& baseline : baselines_) {
      const Request request = fitting_request(study_, *baseline.of, *baseline.row, values);
      add_runs(plan, request, baseline.of->name);
      repetitions.push_back(request.repetitions);
    }
    const std::vector<Measurement> runs = run_(plan);
    std::vector<BaselinePair> pairs;
    for (std::size_t i = 0, next = 0; i < baselines_.size(); ++i) {
      pairs.push_back({baselines_[i].published});
      for (u32 repetition = 0; repetition < repetitions[i]; ++repetition) {
        const RunResult& run = runs.at(next++).result;
        if (is_failure(run.status)) {
          throw InputError(fmt::format("the baseline cannot be fitted, since `{}` fails: {}",
                                       rerun_command(run.config), run.failure));
        }
        pairs.back().operations_per_s += operations_per_second(run) / repetitions[i];
      }
    }
    return pairs;
  }

  double error_of(const Settings& values) {
    if (const auto known = errors_.find(values); known != errors_.end()) {
      return known->second;
    }
    const std::vector<BaselinePair> pairs = simulate(values);
    const double log_scale = std::log(best_scale(model_, pairs));
    double squares = 0;
    for (const BaselinePair& pair : pairs) {
      squares += std::pow(pair.log_scale(model_) - log_scale, 2);
    }
    return errors_[values] = std::sqrt(squares / static_cast<double>(pairs.size()));
  }

  const StudyFile& study_;
  const Model& model_;
  const PlanRunner& run_;
  std::vector<Baseline> baselines_;
  std::vector<const FittedValue*> axes_;
  std::map<Settings, double> errors_;
};

}  // namespace

std::optional<Fit> fit_model(const StudyFile& study, std::size_t model, const PlanRunner& run) {
  return Fitter(study, model, run).fit();
}

void write_into(std::string& text, const Model& model, const Settings& values) {
  for (const FittedValue& fitted : model.fitted) {
    std::size_t start = 0;
    for (u32 line = 1; line < fitted.line; ++line) {
      start = text.find('\n', start) + 1;
    }
    const std::string line = lowercase(text.substr(start, text.find('\n', start) - start));
    const std::size_t key = line.find("value");
    const std::size_t from = line.find_first_not_of(" \t=", key + std::string_view("value").size());
    const bool is_alone = std::count_if(model.fitted.begin(), model.fitted.end(), [&](auto& other) {
                            return other.line == fitted.line;
                          }) == 1;
    if (key == std::string::npos || from == std::string::npos || !is_alone ||
        line.find('=', key) > from) {
      throw InputError(fmt::format(
          "line {}: --fit cannot rewrite this. Give each fitted value a line of its own, as {} = "
          "{{ value = ... }}.",
          fitted.line, fitted.name));
    }
    const bool is_quoted = line[from] == '"' || line[from] == '\'';
    const std::size_t to = is_quoted ? line.find(line[from], from + 1) + 1
                                     : std::min(line.find_first_of(" \t,}#", from), line.size());
    const std::string& value = values.at(fitted.name);
    text.replace(start + from, to - from, is_quoted ? toml_string(value) : value);
  }
}

}  // namespace pvlab::reproduce
