#include "child_process.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "vmm/support/errors.hpp"
#include "vmm/support/threads.hpp"

namespace pvlab {

std::string ChildProcess::Ending::describe_signal() const {
  return fmt::format("signal {} ({})", signal, sigdescr_np(signal));
}

ChildProcess::ChildProcess(const std::function<int()>& body) {
  const pid_t parent = getpid();
  const UserSignalsBlocked blocked;
  id_ = fork();
  if (id_ < 0) {
    throw_host_error("start a process");
  }
  if (id_ == 0) {
    // An exception must not unwind into the parent's callers.
    [&]() noexcept {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      _exit(getppid() == parent ? body() : EXIT_FAILURE);
    }();
  }
}

ChildProcess::~ChildProcess() {
  if (!ending_) {
    kill(id_, SIGKILL);
    wait();
  }
}

void ChildProcess::reap(int flags) {
  int status = 0;
  const pid_t reaped = waitpid(id_, &status, flags);
  if (reaped == id_ || (reaped < 0 && errno != EINTR)) {
    ending_ = {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
               .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0};
  }
}

bool ChildProcess::has_ended() {
  if (!ending_) {
    reap(WNOHANG);
  }
  return ending_.has_value();
}

ChildProcess::Ending ChildProcess::wait() {
  while (!ending_) {
    reap(0);
  }
  return *ending_;
}

}  // namespace pvlab
