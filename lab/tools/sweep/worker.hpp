// One job in a process of its own, so that a lock that crashes it ends nothing else.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lab/system/child_process.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab {

class Worker {
 public:
  struct Ending {
    std::string text;  // what the job returned, or the message of what it threw
    bool threw = false;
    int signal = 0;  // that killed it
  };

  // The calling process must have one thread. The worker dies with it. Throws HostError.
  explicit Worker(const std::function<std::string()>& job);

  [[nodiscard]] int descriptor() const { return output_->get(); }
  // For when the descriptor is readable.
  std::optional<Ending> receive();

 private:
  std::optional<FileDescriptor> output_;
  std::optional<ChildProcess> process_;
  std::string received_;
};

}  // namespace pvlab
