#pragma once

#include <array>
#include <filesystem>

#include "kvm_header.hpp"
#include "locks/types.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab::kvm {

// A kvm_cpuid2 with room for its entries.
struct CpuidTable {
  u32 count = 256;
  u32 padding = 0;
  std::array<kvm_cpuid_entry2, 256> entries{};
};

// /dev/kvm.
class Device {
 public:
  // Throws HostError, saying what to do, unless `path` opens and is a KVM that pvlab can use.
  explicit Device(const std::filesystem::path& path);

  [[nodiscard]] FileDescriptor create_vm() const;
  [[nodiscard]] u32 max_vcpus() const;
  [[nodiscard]] std::size_t vcpu_mapping_bytes() const;
  [[nodiscard]] CpuidTable supported_cpuid() const;

 private:
  FileDescriptor file_;
};

// An ioctl that must succeed. `attempt` completes "cannot ...".
int control(const FileDescriptor& file, unsigned long request, const void* argument,
            std::string_view attempt);

}  // namespace pvlab::kvm
