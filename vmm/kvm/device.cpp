#include "device.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <cerrno>

namespace pvlab::kvm {
namespace {

constexpr std::string_view without_kvm =
    "Without it, `pvlab check` works, and `run` and `compare` take `--engine sim` or "
    "`--engine native`.";

int open_device(const std::filesystem::path& path) {
  // Non-blocking, in case the path names a FIFO or a terminal.
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (descriptor >= 0) {
    return descriptor;
  }
  const int error = errno;
  if (error == EACCES || error == EPERM) {
    throw HostError(fmt::format(
        "no permission to open {}. Join its group (`sudo usermod -aG kvm $USER`, then log in "
        "again), or give a container `--device /dev/kvm`. {}",
        path.string(), without_kvm));
  }
  if (error == ENOENT || error == ENODEV || error == ENXIO) {
    throw HostError(fmt::format(
        "{} does not exist, so this host offers no KVM. Enable virtualisation in the firmware (in "
        "a VM, nested virtualisation) and load kvm_intel or kvm_amd. {}",
        path.string(), without_kvm));
  }
  throw HostError(fmt::format("cannot open {}: {}. Name KVM's device with --kvm-device.",
                              path.string(), describe_errno(error)));
}

// Each vCPU takes a descriptor, and the usual soft limit is 1024.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

}  // namespace

Device::Device(const std::filesystem::path& path) : file_(open_device(path), "open KVM") {
  if (ioctl(file_.get(), KVM_GET_API_VERSION, 0) != KVM_API_VERSION) {
    throw HostError(fmt::format("{} is not a KVM device. Name the right one with --kvm-device.",
                                path.string()));
  }
  if (ioctl(file_.get(), KVM_CHECK_EXTENSION, KVM_CAP_IMMEDIATE_EXIT) <= 0 ||
      ioctl(file_.get(), KVM_CHECK_EXTENSION, KVM_CAP_SYNC_REGS) <= 0) {
    throw HostError(
        fmt::format("this KVM is too old: pvlab needs Linux 4.17 or later. {}", without_kvm));
  }
  allow_many_descriptors();
}

FileDescriptor Device::create_vm() const {
  return {control(file_, KVM_CREATE_VM, nullptr, "create a VM"), "create a VM"};
}

u32 Device::max_vcpus() const {
  return static_cast<u32>(std::max(ioctl(file_.get(), KVM_CHECK_EXTENSION, KVM_CAP_MAX_VCPUS), 4));
}

std::size_t Device::vcpu_mapping_bytes() const {
  return control(file_, KVM_GET_VCPU_MMAP_SIZE, nullptr, "ask KVM for a vCPU's size");
}

CpuidTable Device::supported_cpuid() const {
  CpuidTable table;
  control(file_, KVM_GET_SUPPORTED_CPUID, &table, "ask KVM for its CPU features");
  return table;
}

int control(const FileDescriptor& file, unsigned long request, const void* argument,
            std::string_view attempt) {
  for (;;) {
    const int result = ioctl(file.get(), request, argument);
    if (result >= 0) {
      return result;
    }
    if (errno != EINTR) {
      throw_host_error(attempt);
    }
  }
}

}  // namespace pvlab::kvm
