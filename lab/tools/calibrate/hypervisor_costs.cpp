#include "hypervisor_costs.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <sstream>

#include "guest/calibration/exercise.hpp"
#include "lab/engines/run.hpp"
#include "lab/system/guest_images.hpp"
#include "vmm/support/errors.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab::calibration {
namespace {

using guest::Exercise;

struct Answer {
  Duration own{};
  Duration until_target{};
};

Answer ask_guest(const std::filesystem::path& device, Exercise exercise, u32 vcpus,
                 const CpuGroup& cpus) {
  require_kvm(device);
  const std::span<const std::byte> image = calibration_guest_image();
  const FileDescriptor file(memfd_create("calibration guest", MFD_CLOEXEC),
                            "make a file in memory");
  if (write(file.get(), image.data(), image.size()) != std::ssize(image)) {
    throw_host_error("write the calibration guest to memory");
  }
  Config config{{.shape = {1, vcpus},
                 .cpus = cpus,
                 .pinned = true,
                 .switches = {.halt_polling = false},
                 .kvm_device = device}};
  config.image = {fmt::format("/proc/self/fd/{}", file.get()),
                  {std::string(1, static_cast<char>(exercise))}};
  std::stringstream console;
  const RunResult result =
      run_experiment(config, {.console = [&](VmId, std::string_view text) { console << text; }});
  Ticks own;
  Ticks until_target;
  if (result.status != RunStatus::ok || !(console >> own.count >> until_target.count)) {
    throw HostError("the calibration guest did not finish. " + result.failure);
  }
  return {length_of(own), length_of(until_target)};
}

}  // namespace

LocalTimes time_local_calls(const std::filesystem::path& device, HostCpu cpu) {
  return {.call = ask_guest(device, Exercise::call, 1, {cpu}).own,
          .self_ipi = ask_guest(device, Exercise::self_ipi, 1, {cpu}).own,
          .hand_over = ask_guest(device, Exercise::hand_over, 2, {cpu}).own};
}

RemoteTimes time_remote_calls(const std::filesystem::path& device, const CpuGroup& pair) {
  const Answer ipi = ask_guest(device, Exercise::ipi, 2, pair);
  return {.ipi_call = ipi.own,
          .ipi_until_handler = ipi.until_target,
          .kick_until_running = ask_guest(device, Exercise::wake, 2, pair).until_target};
}

}  // namespace pvlab::calibration
