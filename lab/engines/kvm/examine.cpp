// What this host's KVM does, found by running guests: CPU flags say nothing on some hosts.
#include <fmt/core.h>

#include <thread>

#include "engine.hpp"
#include "vmm/kvm/alarm.hpp"
#include "vmm/kvm/boot.hpp"
#include "vmm/support/host_clock.hpp"

namespace pvlab::kvm {
namespace {

constexpr VmSettings small_vm{.ram_bytes = u64{2} << 20U};

// The times, shortest first, of the rounds of a guest that counts down from `loops` and then exits.
std::vector<Nanos> time_rounds(const Device& device, u32 ring, u32 loops, int rounds) {
  // 0: mov %edi, %ecx; 1: dec %ecx; jnz 1b; out %al, $0x80; jmp 0b
  constexpr std::array<u8, 10> code{0x89, 0xf9, 0xff, 0xc9, 0x75, 0xfc, 0xe6, 0x80, 0xeb, 0xf6};
  Vm vm(device, small_vm);
  *vm.memory().object<std::array<u8, code.size()>>(lowest_image_address) = code;
  vm.start(CpuId{0}, {.entry = lowest_image_address, .arguments = {loops}, .ring = ring});
  Vcpu& vcpu = vm.vcpu(CpuId{0});
  Doorbell doorbell;
  Alarm alarm(doorbell, {host_ticks(), vcpu.tsc_hertz()});
  const Instant deadline = alarm.now() + 5s;
  std::vector<Nanos> times;
  while (std::ssize(times) < rounds) {
    const Instant start = alarm.now();
    const bool exited = alarm.run(vcpu, deadline) == GuestEntry::exited;
    if (exited ? vcpu.state().exit_reason != KVM_EXIT_IO || vcpu.state().io.port != 0x80
               : alarm.now() >= deadline) {
      throw HostError(fmt::format(
          "KVM opens here, but a trivial guest does not run in ring {}. See `dmesg` for the "
          "cause; `--engine native` runs the locks without KVM.",
          ring));
    }
    if (exited) {
      times.push_back(alarm.now() - start);
    }
  }
  std::sort(times.begin(), times.end());
  return times;
}

std::string module_name() {
  for (const char* name : {"kvm_intel", "kvm_amd", "kvm_pvm", "pvm"}) {
    std::error_code ignored;
    if (std::filesystem::exists(std::filesystem::path("/sys/module") / name, ignored)) {
      return name;
    }
  }
  return "";
}

bool measure_moves(const Device& device) {
  Vm vm(device, small_vm);
  Vcpu& vcpu = vm.vcpu(CpuId{0});
  vcpu.state().immediate_exit = 1;
  vcpu.run();
  // One quick move settles it; a slow one may only have been preempted.
  for (int attempt = 0; attempt < 3; ++attempt) {
    Nanos taken{};
    std::thread([&] {
      const Nanos start = read_clock(CLOCK_MONOTONIC);
      vcpu.run();
      taken = read_clock(CLOCK_MONOTONIC) - start;
    }).join();
    if (taken < 500us) {
      return true;
    }
  }
  return false;
}

}  // namespace

KvmFacts examine(const std::filesystem::path& path) {
  constexpr u32 loops = 10000;
  const Device device(path);
  // The shortest rounds, because a busy host only adds time and must not pass for emulation.
  const Nanos ring0_work =
      time_rounds(device, 0, loops + 1, 5).front() - time_rounds(device, 0, 1, 9).front();
  const std::vector<Nanos> exits = time_rounds(device, 3, 1, 101);
  return {.module = module_name(),
          .max_vcpus = device.max_vcpus(),
          .tsc_hz = Vm(device, small_vm).vcpu(CpuId{0}).tsc_hertz(),
          .exit_round_trip = exits[exits.size() / 2],
          .ring0_instruction = std::max(ring0_work / (2 * loops), 0ns)};
}

bool moves_vcpus_quickly(const std::filesystem::path& device) {
  static const bool quickly = measure_moves(Device(device));
  return quickly;
}

}  // namespace pvlab::kvm
