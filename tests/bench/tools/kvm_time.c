/* Preloaded into pvlab: adds up the nanoseconds spent in ioctl() and close(), which are KVM's, and
 * writes them to the file that KVM_TIME_FILE names. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static atomic_llong total_ns;

static int timed_call(long call, int descriptor, unsigned long request, void* argument) {
  struct timespec start;
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  const long result = syscall(call, descriptor, request, argument);
  clock_gettime(CLOCK_MONOTONIC, &end);
  total_ns += (end.tv_sec - start.tv_sec) * 1000000000LL + (end.tv_nsec - start.tv_nsec);
  return (int)result;
}

int ioctl(int descriptor, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return timed_call(SYS_ioctl, descriptor, request, argument);
}

int close(int fd) { return timed_call(SYS_close, fd, 0, NULL); }

__attribute__((destructor)) static void write_total(void) {
  const char* path = getenv("KVM_TIME_FILE");
  FILE* file = path == NULL ? NULL : fopen(path, "w");
  if (file != NULL) {
    fprintf(file, "%lld\n", (long long)total_ns);
    fclose(file);
  }
}
