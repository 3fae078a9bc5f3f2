#include "boot.hpp"

#include <fmt/core.h>

#include <cstring>

#include "lab/experiment/measure/setup.hpp"
#include "vmm/support/host_clock.hpp"

namespace pvlab::kvm {
namespace {

constexpr u64 kibibyte = 1024;
constexpr u64 mebibyte = kibibyte * kibibyte;
constexpr u64 page = 4 * kibibyte;
constexpr u64 guard_bytes = page;  // unmapped, below each stack
constexpr u64 smallest_stack = 16 * kibibyte;
constexpr u64 largest_stack = mebibyte;
// Above the thread pointer: its own address, and room for the stack protector's word.
constexpr u64 thread_header_bytes = 64;

constexpr GuestAddress boot_info_address{0x1000};
constexpr GuestAddress nodes_address{0x1100};
constexpr GuestAddress return_stub_address{0x2000};
constexpr GuestAddress steal_records_address{0x4000};
constexpr GuestAddress arguments_address{0x10000};

constexpr u64 round_up(u64 value, u64 step) { return (value + step - 1) / step * step; }

void put_bytes(const GuestMemory& memory, GuestAddress address, std::span<const std::byte> bytes) {
  std::copy(bytes.begin(), bytes.end(), memory.bytes(address, bytes.size()).begin());
}

template <class T>
void put(const GuestMemory& memory, GuestAddress address, const T& value) {
  put_bytes(memory, address, std::as_bytes(std::span(&value, 1)));
}

// Returns their count.
u64 put_arguments(const GuestMemory& memory, const Config& config, const ElfImage& image) {
  std::vector<std::string> arguments{image.name()};
  if (config.image) {
    arguments.insert(arguments.end(), config.image->arguments.begin(),
                     config.image->arguments.end());
  }
  GuestAddress pointer = arguments_address;
  GuestAddress text = pointer + (arguments.size() + 1) * sizeof(u64);
  for (const std::string& argument : arguments) {
    if (text + argument.size() >= lowest_image_address) {
      throw InputError("the guest's arguments take more than 960 KiB. Pass fewer or shorter ones.");
    }
    put(memory, std::exchange(pointer, pointer + sizeof(u64)), text);
    put_bytes(memory, std::exchange(text, text + argument.size() + 1),
              std::as_bytes(std::span(argument)));
  }
  return arguments.size();
}

void start_vcpu(Vm& vm, CpuId cpu, const Config& config, const ElfImage& image,
                const RamLayout& layout) {
  const ThreadLocalTemplate& locals = image.thread_locals();
  const u64 top = number(layout.stacks) + (number(cpu) + 1) * layout.bytes_per_vcpu;
  const u64 thread_pointer = top - std::max(thread_header_bytes, locals.alignment);
  const u64 locals_start = thread_pointer - locals.size;
  // A C function expects RSP + 8 to be a multiple of 16.
  const GuestAddress stack{locals_start / cache_line_bytes * cache_line_bytes - 8};
  put(vm.memory(), GuestAddress{thread_pointer}, thread_pointer);
  put_bytes(vm.memory(), GuestAddress{locals_start}, locals.initial);
  put(vm.memory(), stack, return_stub_address);
  vm.system().unmap(GuestAddress{top - layout.bytes_per_vcpu});
  vm.start(cpu, {.entry = image.entry(),
                 .stack = stack,
                 .thread_pointer = GuestAddress{thread_pointer},
                 .arguments = {number(cpu), config.shape.vcpus_per_vm, number(boot_info_address)},
                 .ring = config.ring});
}

}  // namespace

RamLayout lay_out_ram(const Config& config, const ElfImage& image) {
  const u64 vcpus = config.shape.vcpus_per_vm;
  const ThreadLocalTemplate& locals = image.thread_locals();
  const u64 extra_bytes =
      guard_bytes + locals.size + std::max(thread_header_bytes, locals.alignment);
  const u64 experiment = round_up(number(image.end()), page);
  const u64 free_start =
      round_up(experiment + (config.image ? 0 : experiment_layout(config).bytes()), page);
  const auto needed_with = [&](u64 stack) {
    return free_start + vcpus * round_up(stack + extra_bytes, page) + page;
  };

  u64 ram = round_up(config.memory_bytes, page);
  u64 stack = std::clamp(std::bit_floor(ram / 4 / vcpus), smallest_stack, largest_stack);
  if (!config.image) {
    ram = std::max(ram, round_up(needed_with(stack), 2 * mebibyte));
  }
  while (stack > smallest_stack && needed_with(stack) > ram) {
    stack /= 2;
  }
  if (needed_with(stack) > ram) {
    const u64 needed = round_up(needed_with(stack), mebibyte);
    throw InputError(
        fmt::format("{} is too big for {:g} MiB of RAM: with its stacks it needs {} MiB. {}",
                    image.name(), static_cast<double>(ram) / mebibyte, needed / mebibyte,
                    needed <= largest_memory_bytes
                        ? fmt::format("Pass --memory {}MiB or more.", needed / mebibyte)
                        : "A VM has at most 3 GiB, so make the image smaller."));
  }
  const u64 bytes_per_vcpu = round_up(stack + extra_bytes, page);
  return {ram, GuestAddress{experiment}, GuestAddress{free_start},
          GuestAddress{ram - page - vcpus * bytes_per_vcpu}, bytes_per_vcpu};
}

VmAttachment boot(Vm& vm, VmId id, const Config& config, const ElfImage& image,
                  const RamLayout& layout) {
  const GuestMemory memory = vm.memory();
  VmAttachment attachment{memory};
  image.load_into(memory);

  pvlab_boot_info info =
      boot_info(config, id,
                config.scheduler == SchedulerKind::host ? PVLAB_HYPERVISOR_KVM_HOST_SCHEDULER
                                                        : PVLAB_HYPERVISOR_KVM_VMM_SCHEDULER,
                vm.vcpu(CpuId{0}).tsc_hertz());
  info.vcpu_nodes = number(nodes_address);
  info.ram_bytes = layout.ram_bytes;
  info.free_start = number(layout.free_start);
  info.free_end = number(layout.stacks);
  info.argc = put_arguments(memory, config, image);
  info.argv = number(arguments_address);
  if (!config.image) {
    info.experiment = number(layout.experiment);
    attachment.experiment =
        place_experiment(memory.bytes(layout.experiment, experiment_layout(config).bytes()), config,
                         id, host_work_per_ms());
  }
  put(memory, boot_info_address, info);

  // mov $PVLAB_PORT_VCPU_DONE, %dx; out %al, %dx; ud2
  static_assert(PVLAB_PORT_VCPU_DONE == 0x504);
  put(memory, return_stub_address, std::array<u8, 7>{0x66, 0xba, 0x04, 0x05, 0xee, 0x0f, 0x0b});
  for (const CpuId cpu : IdRange<CpuId>(config.shape.vcpus_per_vm)) {
    put(memory, nodes_address + number(cpu), static_cast<u8>(guest_node(config, cpu)));
    start_vcpu(vm, cpu, config, image, layout);
  }
  return attachment;
}

GuestAddress private_steal_record(CpuId cpu) {
  return steal_records_address + number(cpu) * sizeof(pvlab_steal_record);
}

}  // namespace pvlab::kvm
