#include "interruption.hpp"

#include <atomic>
#include <csignal>

namespace pvlab {
namespace {

std::atomic<bool> interrupted{false};
static_assert(decltype(interrupted)::is_always_lock_free, "a signal handler sets it");

}  // namespace

void catch_interruptions() {
  // The handler stays for a second signal: timeout(1) sends two, and the report must survive that.
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool was_interrupted() { return interrupted; }

}  // namespace pvlab
