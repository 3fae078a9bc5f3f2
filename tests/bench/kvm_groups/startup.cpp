#include <array>
#include <fstream>

#include "tests/bench/harness/command.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"

namespace pvlab::bench::startup_group {
namespace {

constexpr std::size_t rounds = 41;
// isa-debug-exit doubles the guest's code and adds 1.
constexpr char guest_code = 0x10;
constexpr int qemu_status = 2 * guest_code + 1;

// QEMU's shortest way to a guest's exit: firmware that leaves at the reset vector, with no BIOS.
std::string write_firmware() {
  std::string firmware(std::size_t{64} << 10U, '\0');
  const std::array<char, 5> code{'\xb0', guest_code, '\xe6', '\xf4', '\xf4'};  // mov; out; hlt
  std::copy(code.begin(), code.end(), firmware.end() - 16);
  std::string path = built_file("trivial_firmware.bin");
  std::ofstream(path, std::ios::binary) << firmware;
  return path;
}

std::function<CommandCost()> qemu(const std::string& machine, const std::string& firmware) {
  return command({"qemu-system-x86_64", "-accel", "kvm", "-machine", machine, "-m", "64",
                  "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-bios",
                  firmware, "-device", "isa-debug-exit,iobase=0xf4,iosize=4"},
                 qemu_status);
}

Comparisons measure() {
  const std::string image = image_config("trivial", 1).image->path;
  const std::string firmware = write_firmware();
  const auto costs = interleave<CommandCost>(
      rounds, {command({PVLAB_PROGRAM, "run", image, "--vcpus", "1"}), qemu("pc", firmware),
               qemu("microvm", firmware), command({built_file("bare_vcpus"), image, "1"})});

  // The peer is whichever of QEMU's machines does better.
  const auto compare = [&](const char* name, const char* unit, double CommandCost::*figure,
                           Target target) {
    const Samples pc = samples_of(costs[1], figure);
    const Samples microvm = samples_of(costs[2], figure);
    const bool pc_wins = median(pc) < median(microvm);
    return Comparison{name,
                      unit,
                      samples_of(costs[0], figure),
                      pc_wins ? "QEMU pc" : "QEMU microvm",
                      pc_wins ? pc : microvm,
                      target};
  };
  return {compare("start to exit, time", "ms", &CommandCost::milliseconds, at_most(0.1)),
          {"start to exit, time", "ms", samples_of(costs[0], &CommandCost::milliseconds),
           "KVM alone", samples_of(costs[3], &CommandCost::milliseconds)},
          compare("start to exit, memory", "MiB", &CommandCost::peak_mebibytes, at_most(0.25))};
}

const Registration registration("startup", "A trivial guest's time and memory against QEMU's",
                                measure);

}  // namespace
}  // namespace pvlab::bench::startup_group
