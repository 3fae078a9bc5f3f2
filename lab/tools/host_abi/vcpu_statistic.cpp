#include "vcpu_statistic.hpp"

#include <sys/ioctl.h>

namespace pvlab::host_abi {

std::optional<u64> read_statistic(const kvm::Vcpu& vcpu, std::string_view name) {
  const int descriptor = ioctl(vcpu.file().get(), KVM_GET_STATS_FD, 0);
  if (descriptor < 0) {
    return std::nullopt;
  }
  const FileDescriptor file(descriptor, "read KVM's statistics");
  const auto read_at = [&](u64 offset, void* into, std::size_t size) {
    return pread(file.get(), into, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
  };
  kvm_stats_header header{};
  if (!read_at(0, &header, sizeof header)) {
    return std::nullopt;
  }
  std::string its_name(header.name_size, '\0');
  for (u64 index = 0; index < header.num_desc; ++index) {
    const u64 start = header.desc_offset + index * (sizeof(kvm_stats_desc) + header.name_size);
    u32 value_offset = 0;
    u64 value = 0;
    if (read_at(start + sizeof(kvm_stats_desc), its_name.data(), its_name.size()) &&
        name == its_name.c_str() &&
        read_at(start + offsetof(kvm_stats_desc, offset), &value_offset, sizeof value_offset) &&
        read_at(u64{header.data_offset} + value_offset, &value, sizeof value)) {
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace pvlab::host_abi
