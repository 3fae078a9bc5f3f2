#include <nlohmann/json.hpp>
#include <numeric>

#include "lab/engines/own_lock/own_lock.hpp"
#include "lab/options/machines.hpp"
#include "lab/options/rerun.hpp"
#include "lab/options/selection.hpp"
#include "lab/text/cpu_list.hpp"
#include "report.hpp"
#include "run_entry.hpp"
#include "stalls.hpp"
#include "verdict.hpp"

namespace pvlab {
namespace {

template <class T>
Json figure(const T& value) {
  return value;
}

Json figure(Nanos time) { return time.count(); }

template <class T>
Json figure(const std::optional<T>& value) {
  return value ? figure(*value) : Json();
}

template <class Group, class T>
Json figure(const std::optional<Group>& group, T Group::*member) {
  return group ? figure((*group).*member) : Json();
}

// Some workloads have no lock, and an image's locks are its own affair.
Json lock_figure(const Config& config, std::optional<VmId> vm, const Json& value) {
  return has_lock(config, vm) ? value : Json();
}

Json config_entry(const Config& config) {
  Json entry;
  for (const Field& field : config_fields()) {
    if (field.value) {
      Json& value = entry[field.result_key()];
      if (field.applies_to(config)) {
        std::visit([&](const auto& held) { value = held; }, field.value(config));
      }
    }
  }
  entry["machine_values"] = config.machine ? Json(spell_machine_values(*config.machine)) : Json();
  entry["image"] = config.image ? Json(config.image->path.string()) : Json();
  entry["arguments"] = figure(config.image, &UserImage::arguments);
  return entry;
}

Json wait_entry(const std::optional<WaitTimes>& wait) {
  Json entry;
  entry["p50"] = figure(wait, &WaitTimes::p50);
  entry["p99"] = figure(wait, &WaitTimes::p99);
  entry["p999"] = figure(wait, &WaitTimes::p999);
  entry["max"] = figure(wait, &WaitTimes::max);
  return entry;
}

template <class Parts>
Json lock_time_entry(const std::optional<Parts>& parts) {
  Json entry;
  entry["held_running"] = figure(parts, &Parts::held_running);
  entry["held_preempted"] = figure(parts, &Parts::held_preempted);
  entry["free_with_waiters"] = figure(parts, &Parts::free_with_waiters);
  entry["free"] = figure(parts, &Parts::free);
  return entry;
}

Json ipi_entry(const std::optional<IpiDigest>& ipis) {
  Json entry;
  entry["rounds_per_s"] = ipis ? Json(ipis->rounds_per_second.mean) : Json();
  entry["sent"] = figure(ipis, &IpiDigest::sent);
  entry["received"] = figure(ipis, &IpiDigest::received);
  entry["round_ns"] = wait_entry(ipis ? ipis->round_time : std::nullopt);
  entry["protocol_exits_per_ipi"] =
      ipis ? figure(ipis->exits_per_ipi(ipis->protocol_exits)) : Json();
  entry["exits_per_ipi"] = ipis ? figure(ipis->exits_per_ipi(ipis->all_exits)) : Json();
  return entry;
}

Json seen_entry(const Config& config, const std::optional<SeenSteal>& seen) {
  const std::optional<SeenSteal> recorded = offers_steal_time(config) ? seen : std::nullopt;
  Json entry;
  entry["clock_gaps"] = figure(seen, &SeenSteal::clock_gaps);
  entry["record"] = figure(recorded, &SeenSteal::record);
  entry["record_span"] = figure(recorded, &SeenSteal::record_span);
  return entry;
}

std::optional<SeenSteal> total_seen(const RunResult& run, std::optional<VmId> vm) {
  std::optional<SeenSteal> total;
  for (const VcpuResult& vcpu : run.vcpus) {
    if (vcpu.seen && vm.value_or(vcpu.vm) == vcpu.vm) {
      total = total.value_or(SeenSteal{}) + *vcpu.seen;
    }
  }
  return total;
}

Json choice_entry(const std::optional<BootChoice>& choice) {
  Json entry;
  entry["lock"] = figure(choice, &BootChoice::name);
  entry["reason"] = figure(choice, &BootChoice::reason);
  return entry;
}

Json handover_entry(const Config& config, std::optional<VmId> vm, const Handovers& handovers) {
  Json entry;
  entry["total"] = lock_figure(config, vm, handovers.total);
  entry["on_node"] = lock_figure(config, vm, handovers.on_node);
  entry["share_on_node"] = figure(handovers.share_on_node());
  return entry;
}

Json node_entries(const Figures& figures) {
  Json entries = Json::array();
  for (const NodeId node : figures.nodes.ids()) {
    Json& entry = entries.emplace_back();
    entry["id"] = number(node);
    entry["acquisitions"] = figures.nodes[node].acquisitions;
    entry["longest_wait_ns"] = figure(figures.nodes[node].longest_wait);
  }
  return entries;
}

// Of all VMs together, or of one.
void add_figures(Json& entry, const RunResult& run, std::optional<VmId> vm) {
  const Figures& figures = vm ? run.vms[*vm] : run.total;
  entry["auto_choice"] = choice_entry(boot_choice(run.config, vm));
  entry["elapsed_ns"] = figure(run.elapsed);
  entry["acquisitions"] = lock_figure(run.config, vm, figures.acquisitions);
  entry["acquisitions_per_s"] = figure(throughput_of(run, vm));
  const Digest digest = digest_of(std::array{&run}, vm);
  entry["operations"] = lock_figure(run.config, vm, figures.operations);
  entry["operations_per_s"] = figure(digest.operations, &Sample::mean);
  for (std::size_t i = 0; i < acquisition_kind_names.size(); ++i) {
    entry["acquisition_kinds"][acquisition_kind_names.at(i)] =
        lock_figure(run.config, vm, figures.acquisition_kinds.at(i));
  }
  entry["handovers"] = handover_entry(run.config, vm, figures.handovers);
  entry["numa_nodes"] = node_entries(figures);
  entry["violations"] = lock_figure(run.config, vm, figures.violations);
  entry["fairness"] = figure(figures.fairness);
  entry["wait_ns"] = wait_entry(figures.wait);
  entry["lock_time_ns"] = lock_time_entry(figures.lock_time);
  entry["ipis"] = ipi_entry(digest.ipis);
  entry["ipis"]["rounds"] = figure(ipis_of(run, vm), &IpiFigures::rounds);
  entry["seen_steal_ns"] = seen_entry(run.config, total_seen(run, vm));
  entry["injected"]["holder"] = figures.injected.holder;
  entry["injected"]["waiter"] = figures.injected.waiter;
  entry["injected"]["outside"] = figures.injected.outside;
  entry["missed_injections"] = figures.injected.missed;
  for (std::size_t i = 0; i < event_names.size(); ++i) {
    entry["events"][event_names.at(i)] = lock_figure(run.config, vm, figures.events.at(i));
  }
  entry["exits"]["total"] = std::accumulate(figures.exits.begin(), figures.exits.end(), u64{0});
  for (std::size_t i = 0; i < exit_reason_names.size(); ++i) {
    entry["exits"][exit_reason_names.at(i)] = figures.exits.at(i);
  }
}

Json program_entry(const Config& config, VmId vm) {
  Json entry;
  entry["lock"] = has_lock(config, vm) ? Json(config.programs[vm].lock.spec) : Json();
  entry["workload"] = config.image ? Json() : Json(config.programs[vm].workload.spec);
  return entry;
}

Json vm_entry(const RunResult& run, VmId vm) {
  Json entry = program_entry(run.config, vm);
  entry["lock_file"] = lock_file_entry(run.config, vm);
  add_figures(entry, run, vm);
  return entry;
}

Json vcpu_entry(const Config& config, const VcpuResult& vcpu) {
  Json entry;
  entry["vm"] = number(vcpu.vm);
  entry["id"] = number(vcpu.id);
  entry["node"] = number(vcpu.node);
  entry["acquisitions"] = lock_figure(config, vcpu.vm, vcpu.acquisitions);
  entry["longest_wait_ns"] = lock_figure(config, vcpu.vm, figure(vcpu.longest_wait));
  entry["run_ns"] = figure(vcpu.times.run);
  entry["steal_ns"] = figure(vcpu.times.steal);
  entry["halt_ns"] = figure(vcpu.times.halt);
  entry["injected_ns"] = figure(vcpu.times.injected);
  entry["seen_steal_ns"] = seen_entry(config, vcpu.seen);
  return entry;
}

Json noise_entry(const std::optional<HostNoise>& noise) {
  const std::optional<SliceLateness> lateness = noise ? noise->slice_lateness : std::nullopt;
  Json entry;
  entry["lost_share"] = figure(noise, &HostNoise::lost_share);
  entry["slices"] = figure(lateness, &SliceLateness::slices);
  entry["slice_lateness_ns"]["p50"] = figure(lateness, &SliceLateness::p50);
  entry["slice_lateness_ns"]["p99"] = figure(lateness, &SliceLateness::p99);
  return entry;
}

Json model_entry(const std::optional<ModelCounts>& counts) {
  Json entry;
  entry["transfers_within"] = figure(counts, &ModelCounts::transfers_within);
  entry["transfers_across"] = figure(counts, &ModelCounts::transfers_across);
  entry["failed_store_conditionals"] = figure(counts, &ModelCounts::failed_store_conditionals);
  entry["most_failures_in_a_row"] = figure(counts, &ModelCounts::most_failures_in_a_row);
  entry["events"] = figure(counts, &ModelCounts::events);
  return entry;
}

// `contender` has the figures of all VMs together, or of that one.
void add_summary_figures(Json& entry, const Contender& contender, std::optional<VmId> vm) {
  const Digest& digest = contender.digest;
  const std::optional<Bounds> interval =
      contender.to_best ? contender.to_best->interval : std::nullopt;
  entry["acquisitions_per_s"]["mean"] = figure(digest.throughput, &Sample::mean);
  entry["acquisitions_per_s"]["deviation"] = figure(digest.throughput, &Sample::deviation);
  entry["operations_per_s"]["mean"] = figure(digest.operations, &Sample::mean);
  entry["operations_per_s"]["deviation"] = figure(digest.operations, &Sample::deviation);
  entry["ratio_to_best"]["value"] = figure(contender.to_best, &Ratio::value);
  entry["ratio_to_best"]["low"] = figure(interval, &Bounds::low);
  entry["ratio_to_best"]["high"] = figure(interval, &Bounds::high);
  entry["wait_ns"] = wait_entry(digest.wait);
  entry["fairness"] = figure(digest.fairness);
  entry["steal_share"] = figure(digest.steal);
  entry["lock_time_share"] = lock_time_entry(digest.lock_time);
  entry["ipis"] = ipi_entry(digest.ipis);
  entry["handovers"] = handover_entry(contender.runs.front()->config, vm, digest.handovers);
  entry["node_longest_wait_ns"] = Json::array();
  for (const Nanos wait : digest.longest_waits) {
    entry["node_longest_wait_ns"].push_back(figure(wait));
  }
}

Json summary_entry(const ScenarioSummary& scenario, std::size_t index) {
  const Contender& contender = scenario.contenders[index];
  const Config& config = contender.runs.front()->config;
  Json entry;
  entry["scenario"] = scenario.name;
  entry["name"] = contender.name;
  entry["lock"] = lock_figure(config, std::nullopt, contender.name);
  entry["auto_choice"] = choice_entry(boot_choice(config));
  entry["status"] = name_of(contender.status);
  entry["simulated"] = config.engine == EngineKind::sim;
  entry["repetitions"] = contender.runs.size();
  add_summary_figures(entry, contender, std::nullopt);
  entry["lost_because"] = figure(why_it_lost(scenario, contender));
  entry["vms"] = Json::array();
  for (const VmId vm : config.programs.ids()) {
    Json& alone = entry["vms"].emplace_back(program_entry(config, vm));
    add_summary_figures(alone, narrow_to(scenario, vm).contenders[index], vm);
  }
  return entry;
}

}  // namespace

Json lock_file_entry(const Config& config, VmId vm) {
  const OwnLock* lock = has_lock(config, vm) ? config.programs[vm].lock.own.get() : nullptr;
  if (lock == nullptr) {
    return {};
  }
  return {{"path", std::filesystem::absolute(lock->path()).lexically_normal().string()},
          {"sha256", lock->sha256()}};
}

Json host_entry(const HostFacts& host) {
  Json entry;
  entry["pvlab_version"] = std::string(pvlab_version());
  entry["kernel"] = host.kernel;
  entry["architecture"] = host.architecture;
  entry["cpu_model"] = figure(host.cpu_model);
  entry["cpus"] = host.allowed_cpus.size();
  entry["cpu_list"] = spell_cpu_list(host.allowed_cpus);
  entry["cpu_quota"] = figure(host.cpu_quota);
  return entry;
}

Json run_entry(const Measurement& run) {
  const RunResult& result = run.result;
  Json entry;
  entry["scenario"] = run.scenario;
  entry["repetition"] = run.repetition;
  entry["config"] = config_entry(result.config);
  entry["status"] = name_of(result.status);
  entry["simulated"] = result.config.engine == EngineKind::sim;
  add_figures(entry, result, std::nullopt);
  entry["noise"] = noise_entry(result.noise);
  entry["model"] = model_entry(result.model);
  entry["guest_exit_code"] = figure(result.guest_exit_code);
  entry["failure"] = result.failure.empty() ? Json() : Json(result.failure);
  entry["command"] = rerun_command(result.config);
  entry["vms"] = Json::array();
  for (const VmId vm : result.vms.ids()) {
    entry["vms"].push_back(vm_entry(result, vm));
  }
  entry["vcpus"] = Json::array();
  for (const VcpuResult& vcpu : result.vcpus) {
    entry["vcpus"].push_back(vcpu_entry(result.config, vcpu));
  }
  entry["stalls"] = stalls_entry(result);
  entry["stall_timeline"] = stall_timeline_entry(result);
  return entry;
}

std::string json_text(const Json& document) {
  // A path or an argument need not be UTF-8.
  return document.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

std::string render_json(const Report& report) {
  Json document;
  document["schema"] = result_schema;
  document["host"] = host_entry(report.host);
  document["interrupted"] = report.interrupted;
  document["warnings"] = std::vector(report.warnings.begin(), report.warnings.end());
  document["summary"] = Json::array();
  for (const ScenarioSummary& scenario : report.scenarios) {
    for (std::size_t index = 0; index < scenario.contenders.size(); ++index) {
      document["summary"].push_back(summary_entry(scenario, index));
    }
  }
  document["runs"] = Json::array();
  for (const Measurement& run : report.runs) {
    document["runs"].push_back(run_entry(run));
  }
  return json_text(document);
}

}  // namespace pvlab
