#include "errors.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

namespace pvlab {

std::string describe_errno(int error) { return std::generic_category().message(error); }

void throw_host_error(std::string_view attempt) {
  const int error = errno;
  const bool exhausted = error == EMFILE || error == ENFILE || error == ENOMEM || error == EAGAIN;
  throw HostError(fmt::format("cannot {}: {}. {}", attempt, describe_errno(error),
                              exhausted ? "Ask for fewer VMs or vCPUs or less memory, or raise "
                                          "the limits that `ulimit -a` shows."
                                        : "`pvlab doctor` shows what this host can do."));
}

}  // namespace pvlab
