// --trace: which runs are traced, and the file that gets them.
#pragma once

#include <optional>

#include "command.hpp"
#include "lab/runs/batch.hpp"
#include "output_file.hpp"

namespace pvlab {

class TraceFile {
 public:
  static CommandOption option();

  // Without --trace it does nothing. Otherwise it marks the runs to trace. Throws InputError.
  TraceFile(const TextOptions& options, RunPlan& plan);

  // Says on standard error what was left out. Throws HostError.
  void write(const Batch& batch) const;

 private:
  std::string name_;
  std::optional<OutputFile> file_;
};

}  // namespace pvlab
