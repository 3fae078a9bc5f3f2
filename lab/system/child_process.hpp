#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

namespace pvlab {

// A fork of this process. It leaves the user's signals to its parent, and is killed when this
// object or the thread that made it goes away.
class ChildProcess {
 public:
  struct Ending {
    int exit_code = 0;
    int signal = 0;  // that killed it

    // Such as "signal 11 (Segmentation fault)".
    [[nodiscard]] std::string describe_signal() const;
  };

  // The child exits with what `body` returns. Throws HostError.
  explicit ChildProcess(const std::function<int()>& body);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  bool has_ended();
  Ending wait();

 private:
  void reap(int flags);

  pid_t id_;
  std::optional<Ending> ending_;
};

}  // namespace pvlab
