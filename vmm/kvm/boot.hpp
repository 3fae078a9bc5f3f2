// The boot contract: where everything goes in RAM, and how each vCPU starts.
//
//     0      4 KiB              1 MiB                                        end of RAM
//     | null | boot information | image | experiment | free | vCPU 0 | vCPU 1 | spare |
//
// A vCPU's part is a guard page, its stack, and its thread-local storage.
#pragma once

#include "lab/experiment/config.hpp"
#include "vm.hpp"
#include "vmm/hypervisor/hypervisor.hpp"

namespace pvlab::kvm {

struct RamLayout {
  u64 ram_bytes;
  GuestAddress experiment;
  GuestAddress free_start;
  GuestAddress stacks;
  u64 bytes_per_vcpu;  // its stack and thread-local storage
};

// Throws InputError if a user's image does not fit. The built-in guest gets what it needs.
RamLayout lay_out_ram(const Config& config, const ElfImage& image);

// Loads the image and readies every vCPU.
VmAttachment boot(Vm& vm, VmId id, const Config& config, const ElfImage& image,
                  const RamLayout& layout);

// A steal record below the image that no guest knows of.
GuestAddress private_steal_record(CpuId cpu);

const ElfImage& built_in_guest();
// The image that a VM runs: the user's, the built-in guest, or one compiled for a user's lock.
// Throws InputError.
ElfImage image_of(const Config& config, VmId vm = {});

}  // namespace pvlab::kvm
