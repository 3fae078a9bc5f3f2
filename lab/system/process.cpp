#include "process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>
#include <thread>
#include <vector>

#include "files.hpp"
#include "vmm/support/threads.hpp"

namespace pvlab::own {
namespace {

constexpr std::size_t most_output_bytes = 256U << 20U;

void lower_limit(int resource, rlim_t most) {
  rlimit limit{};
  if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > most) {
    limit.rlim_cur = most;
    setrlimit(resource, &limit);
  }
}

// The limits also reach what a compiler's driver starts, which killing the driver does not.
void become(std::span<char* const> words, int out, int err, Nanos time_limit) {
  lower_limit(RLIMIT_CPU, time_limit / 1s + 1);
  lower_limit(RLIMIT_FSIZE, most_output_bytes);
  lower_limit(RLIMIT_CORE, 0);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  execvp(words.front(), words.data());
}

std::string wait_for(pid_t child, Nanos time_limit) {
  int status = 0;
  // Counted in naps, so that the time for which pvlab was stopped does not count.
  constexpr Nanos nap = 2ms;
  for (Nanos waited{}; waitpid(child, &status, WNOHANG) == 0; waited += nap) {
    if (waited > time_limit) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
      return fmt::format("had not ended after {} s", time_limit / 1s);
    }
    std::this_thread::sleep_for(nap);
  }
  if (WIFSIGNALED(status)) {
    return fmt::format("was ended by signal {} ({})", WTERMSIG(status),
                       sigdescr_np(WTERMSIG(status)));
  }
  return WEXITSTATUS(status) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status));
}

}  // namespace

Finished run_program(std::span<const std::string> words, Nanos time_limit) {
  std::vector<char*> arguments;
  for (const std::string& word : words) {
    arguments.push_back(const_cast<char*>(word.c_str()));  // NOLINT(*-const-cast): only read
  }
  arguments.push_back(nullptr);
  const MemoryFile out;
  const MemoryFile err;
  const Mapping start_error = Mapping::shared_with_children(sizeof(int));
  const pid_t child = fork();
  if (child < 0) {
    throw_host_error("start a process");
  }
  if (child == 0) {
    become(arguments, out.descriptor(), err.descriptor(), time_limit);
    start_error.as<int>() = errno;
    _exit(EXIT_FAILURE);
  }
  std::string failure = wait_for(child, time_limit);
  return {start_error.as<int>(), std::move(failure),
          contents_of(out.path(), most_output_bytes).value_or(""),
          contents_of(err.path(), most_output_bytes).value_or("")};
}

}  // namespace pvlab::own
