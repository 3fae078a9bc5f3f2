#include "cpu_lease.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>
#include <set>

namespace pvlab {

CpuLease::CpuLease(std::span<const HostCpu> cpus, Use use,
                   const std::function<bool(HostCpu)>& keep_waiting) {
  const int mode = use == Use::alone ? LOCK_EX : LOCK_SH;
  // In rising order, so that no two wait for each other.
  for (const HostCpu cpu : std::set(cpus.begin(), cpus.end())) {
    const std::string folder = fmt::format("/sys/devices/system/cpu/cpu{}", number(cpu));
    const int opened = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
    if (opened < 0) {
      continue;
    }
    locks_.emplace_back(opened, "lease a CPU");
    bool failed = flock(opened, mode | LOCK_NB) != 0;
    while (failed && (errno == EWOULDBLOCK || errno == EINTR)) {
      if (!keep_waiting(cpu)) {
        return;
      }
      failed = flock(opened, mode) != 0;
    }
  }
}

}  // namespace pvlab
