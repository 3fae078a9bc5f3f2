#pragma once

#include "lab/experiment/config.hpp"
#include "lab/experiment/instruments/experiment_memory.hpp"
#include "lab/system/child_process.hpp"
#include "thread_machine.hpp"
#include "vmm/support/resources.hpp"

namespace pvlab::native {

// One VM's threads, in a process of their own. That gives them fresh static storage, and is the
// only way to end a thread that is stuck in a queue.
class VmProcess {
 public:
  VmProcess(const Config& config, VmId vm);

  [[nodiscard]] const ExperimentMemory& experiment() const { return experiment_; }
  [[nodiscard]] ProcessLink& link() const { return link_.as<ProcessLink>(); }
  void enter(Phase phase) const;

  bool has_ended() { return process_->has_ended(); }
  // Waits for the end. Says what killed the process, unless it ended as it should.
  std::optional<std::string> finish();

 private:
  Mapping link_;
  Mapping block_;
  ExperimentMemory experiment_;
  std::optional<ChildProcess> process_;
};

}  // namespace pvlab::native
