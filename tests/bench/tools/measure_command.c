/* Runs a command and prints its exit status, its time in nanoseconds and its peak memory in KiB.
 * Linux counts a parent's memory into its child's peak, so the parent must be this small. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char** environ;

static long long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(int argc, char** argv) {
  if (argc < 2) {
    fputs("usage: measure_command COMMAND [ARGS...]\n", stderr);
    return 2;
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);

  const long long start = now_ns();
  pid_t child = 0;
  int status = 0;
  struct rusage usage;
  if (posix_spawnp(&child, argv[1], &actions, NULL, argv + 1, environ) != 0) {
    puts("127 0 0");
    return 0;
  }
  if (wait4(child, &status, 0, &usage) != child) {
    perror("wait4");
    return 1;
  }
  const long long elapsed = now_ns() - start;
  printf("%d %lld %ld\n", WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), elapsed,
         usage.ru_maxrss);
  return 0;
}
