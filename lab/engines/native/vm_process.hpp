#pragma once

#include <sys/types.h>

#include "lab/experiment/config.hpp"
#include "lab/experiment/instruments/experiment_memory.hpp"
#include "thread_machine.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab::native {

// One VM's threads, in a process of their own. That gives them fresh static storage, and is the
// only way to end a thread that is stuck in a queue.
class VmProcess {
 public:
  VmProcess(const Config& config, VmId vm);
  VmProcess(const VmProcess&) = delete;
  VmProcess& operator=(const VmProcess&) = delete;
  ~VmProcess();

  [[nodiscard]] const ExperimentMemory& experiment() const { return experiment_; }
  [[nodiscard]] ProcessLink& link() const { return link_.as<ProcessLink>(); }
  void enter(Phase phase) const;

  bool has_ended();
  // Waits for the end. Says what killed the process, unless it ended as it should.
  std::optional<std::string> finish();

 private:
  Mapping link_;
  Mapping block_;
  ExperimentMemory experiment_;
  pid_t id_ = 0;
  std::optional<int> wait_status_;
};

}  // namespace pvlab::native
