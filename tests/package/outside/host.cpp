#include <cstdio>
#include <mutex>
#include <thread>

#include "locks/native_platform.hpp"
#include "locks/qspinlock.hpp"

// The project sets no build type and no flags, so any of these would have come from pvlab.
#if defined(__OPTIMIZE__) || defined(NDEBUG) || defined(__STRICT_ANSI__) || !__STDC_HOSTED__ || \
    !defined(__cpp_exceptions)
#error "pvlab changed how this project is compiled"
#endif

int main() {
  pvlab::Qspinlock<pvlab::NativePlatform> lock;
  int count = 0;
  const auto add = [&] {
    for (int i = 0; i < 1000; ++i) {
      const std::lock_guard guard(lock);
      ++count;
    }
  };
  std::thread other(add);
  add();
  other.join();
  std::printf("counted to %d\n", count);
}
