#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace pvlab {

enum class ExitStatus : int {
  success = 0,
  guest_failed = 1,
  bad_input = 2,
  host_lacks = 3,
  interrupted = 130,
};

// Each message names the cause and the remedy.
class InputError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class HostError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// For a system call that has just failed.
[[noreturn]] void throw_host_error(std::string_view attempt);

std::string describe_errno(int error);

}  // namespace pvlab
