#include "worker.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "vmm/support/threads.hpp"

namespace pvlab {
namespace {

[[noreturn]] void work(const std::function<std::string()>& job, int output, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) {
    _exit(1);
  }
  std::string text;
  int status = 0;
  try {
    text = job();
  } catch (const std::exception& error) {
    text = error.what();
    status = 1;
  }
  FILE* stream = fdopen(output, "w");
  const bool sent = stream != nullptr &&
                    fwrite(text.data(), 1, text.size(), stream) == text.size() &&
                    fflush(stream) == 0;
  _exit(sent ? status : 1);
}

}  // namespace

Worker::Worker(const std::function<std::string()>& job) {
  std::array<int, 2> ends{-1, -1};
  std::ignore = pipe2(ends.data(), O_CLOEXEC);
  output_.emplace(ends[0], "make a pipe for a simulation");
  const FileDescriptor input(ends[1], "make a pipe for a simulation");
  const pid_t parent = getpid();
  const UserSignalsBlocked blocked;
  process_ = fork();
  if (process_ < 0) {
    throw_host_error("start a process for a simulation");
  }
  if (process_ == 0) {
    work(job, input.get(), parent);
  }
}

Worker::~Worker() {
  if (process_ > 0) {
    kill(process_, SIGKILL);
    reap();
  }
}

std::optional<Worker::Ending> Worker::receive() {
  std::array<char, 65'536> block{};
  const ssize_t got = read(descriptor(), block.data(), block.size());
  if (got != 0) {
    received_.append(block.data(), static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return std::nullopt;
  }
  const int status = reap();
  return Ending{std::move(received_), WIFEXITED(status) && WEXITSTATUS(status) != 0,
                WIFSIGNALED(status) ? WTERMSIG(status) : 0};
}

int Worker::reap() {
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) {
  }
  process_ = 0;
  return status;
}

}  // namespace pvlab
