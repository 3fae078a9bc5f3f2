#include "lab/tools/calibrate/calibrate.hpp"

#include <fmt/core.h>

#include "command.hpp"
#include "lab/options/profile_file.hpp"
#include "lab/options/profile_keys.hpp"
#include "lab/results/report/host_facts.hpp"
#include "lab/text/cpu_list.hpp"
#include "lab/text/text.hpp"
#include "output_file.hpp"
#include "streams.hpp"

namespace pvlab {
namespace {

// An emulated host can be slower than any machine that a profile may describe.
void warn_of_absurd_values(MachineProfile profile) {
  for (const ProfileKey& key : profile_keys()) {
    try {
      key.read(profile, key.spell(profile));
    } catch (const InputError&) {
      write_warning(fmt::format("{} came out as {}, and a profile allows {}. Edit it before use.",
                                key.name, key.spell(profile), key.allowed));
    }
  }
}

std::string file_for(calibration::Calibration result, const HostFacts& host,
                     std::span<const HostCpu> cpus) {
  result.profile.description = host.cpu_model.value_or(host.architecture) + ", calibrated";
  std::map<std::string, std::string> notes;
  for (const auto& [key, origin] : result.origins) {
    notes[key] = (origin.is_assumed ? "assumed: " : "measured: ") + origin.note;
  }
  return fmt::format("# Made by `pvlab calibrate` {} on CPUs {} under Linux {}.\n{}",
                     pvlab_version(), spell_cpu_list(cpus), printable(host.kernel),
                     profile_as_toml(result.profile, notes));
}

ExitStatus calibrate(const TextOptions& options) {
  const HostFacts host = examine_host();
  const auto& values = options.values;
  const std::vector<HostCpu> cpus =
      values.contains("cpu-list")
          ? reading("--cpu-list",
                    [&] { return parse_cpu_list(values.at("cpu-list"), host.allowed_cpus); })
          : host.allowed_cpus;
  const std::filesystem::path device = resolve(options, host.allowed_cpus).config.kvm_device;
  std::optional<OutputFile> file;
  if (values.contains("output") && values.at("output") != "-") {
    file.emplace(values.at("output"));
  }

  const calibration::Measurements measured = calibration::measure_host(cpus, device);
  const calibration::Calibration result = calibration::calibration_from(measured);
  for (const std::string& warning : measured.warnings) {
    write_warning(warning);
  }
  warn_of_absurd_values(result.profile);
  const std::string text = file_for(result, host, cpus);
  if (file) {
    file->write(text);
    file->announce("Profile");
  } else {
    write_result(text);
  }
  return ExitStatus::success;
}

}  // namespace

Command calibrate_command() {
  return {
      .name = "calibrate",
      .summary = "Measure this host, and write its profile for the simulator",
      .epilogue =
          R"(It takes a few seconds, and is best run on an idle host. What cannot be measured here is marked
as assumed.

Example:
  pvlab calibrate --output host.toml
  pvlab compare --engine sim --machine host.toml
)",
      .options =
          {{"cpu-list", "LIST",
            "Measure only on these host CPUs, such as 0,2-3; by default on all that are allowed"},
           option_for(config_field("kvm-device")),
           {"output", "FILE", "Write the profile here; by default to standard output"}},
      .execute = calibrate};
}

}  // namespace pvlab
