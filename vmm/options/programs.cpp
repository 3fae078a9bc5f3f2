#include "programs.hpp"

#include <fmt/core.h>

#include <set>

#include "selection.hpp"
#include "text.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

constexpr std::string_view no_lock = "none";

void check_count(std::size_t count, const Config& config, std::string_view what,
                 std::string_view advice = "") {
  if (count != 1 && count != config.shape.vms) {
    throw InputError(fmt::format(
        "{0} {1}s do not fit --vms {2}. Give one for all VMs, or one for each with --vms {0}.{3}",
        count, what, config.shape.vms, advice));
  }
}

std::string spell_each(const Config& config, Selection VmProgram::*member) {
  std::vector<std::string> specs;
  std::set<std::string> distinct;
  for (const VmProgram& program : config.programs) {
    const std::string& spec = (program.*member).spec;
    specs.emplace_back(spec.empty() ? no_lock : spec);
    if (!spec.empty()) {
      distinct.insert(spec);
    }
  }
  return distinct.size() == 1 ? *distinct.begin() : join(specs, ",");
}

}  // namespace

void read_workloads(Config& config, std::string_view text) {
  std::vector<Selection> chosen;
  for (const std::string_view spec : split(text, ',')) {
    chosen.push_back(select_from(workload_catalogue(), spec, "workload"));
  }
  check_count(chosen.size(), config, "workload");
  config.programs.resize(config.shape.vms);
  for (const VmId vm : config.programs.ids()) {
    config.programs[vm].workload = chosen[number(vm) % chosen.size()];
  }
}

void read_locks(Config& config, std::string_view text) {
  std::vector<Selection> chosen;
  for (const std::string_view spec : split(text, ',')) {
    chosen.push_back(lowercase(spec) == no_lock ? Selection{}
                                                : select_from(lock_catalogue(), spec, "lock"));
  }
  check_count(chosen.size(), config, "lock", " To compare locks, use `pvlab compare`.");
  for (const VmId vm : config.programs.ids()) {
    VmProgram& program = config.programs[vm];
    const Selection& lock = chosen[number(vm) % chosen.size()];
    if (measures(program, Subject::lock)) {
      if (lock.name.empty()) {
        throw InputError(fmt::format("the workload {} needs a lock. `pvlab list` shows them.",
                                     program.workload.name));
      }
      program.lock = lock;
    } else if (chosen.size() > 1 && !lock.name.empty()) {
      throw InputError(fmt::format("VM {} runs {}, which has no lock. Write {} in place of {}.",
                                   number(vm), program.workload.name, no_lock, lock.name));
    }
  }
}

std::string spell_workloads(const Config& config) {
  return spell_each(config, &VmProgram::workload);
}

std::string spell_locks(const Config& config) { return spell_each(config, &VmProgram::lock); }

bool measures(const VmProgram& program, Subject subject) {
  const Catalogue workloads = workload_catalogue();
  return std::any_of(workloads.begin(), workloads.end(), [&](const CatalogueEntry& workload) {
    return workload.name == program.workload.name && workload.subject == subject;
  });
}

bool measures(const Config& config, Subject subject) {
  return !config.image &&
         std::any_of(config.programs.begin(), config.programs.end(),
                     [&](const VmProgram& program) { return measures(program, subject); });
}

}  // namespace pvlab
