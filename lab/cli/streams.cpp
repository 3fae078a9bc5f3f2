#include "streams.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "interruption.hpp"
#include "lab/text/text.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {
namespace {

// Returns errno, or 0.
int try_write(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
      continue;
    }
    pollfd writable{descriptor, POLLOUT, 0};
    if (errno == EAGAIN && poll(&writable, 1, -1) >= 0) {
      continue;
    }
    // Ctrl-C must get past a reader that has stopped reading.
    if (errno != EINTR || was_interrupted()) {
      return errno;
    }
  }
  return 0;
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void write_labelled(std::string_view label, Tone tone, std::string_view message) {
  write_notice(fmt::format("{} {}\n", paint(label, tone, colour_for(STDERR_FILENO)),
                           printable(trim(message), LineBreaks::keep)));
}

}  // namespace

bool is_out_of_room(int error) { return error == ENOSPC || error == EDQUOT || error == EFBIG; }

void write_all(int descriptor, std::string_view text, std::string_view name) {
  if (const int error = try_write(descriptor, text); error != 0) {
    throw HostError(fmt::format("cannot write to {}: {}. {}", name, describe_errno(error),
                                is_out_of_room(error)
                                    ? make_room
                                    : "Send it to a file, or to a program that reads it all."));
  }
}

void write_result(std::string_view text) { write_all(STDOUT_FILENO, text, "standard output"); }

void write_notice(std::string_view text) { try_write(STDERR_FILENO, text); }

void write_error(std::string_view message) { write_labelled("pvlab:", Tone::bad, message); }

void write_warning(std::string_view message) { write_labelled("warning:", Tone::poor, message); }

bool is_capable_terminal(int descriptor) {
  return isatty(descriptor) == 1 && environment("TERM") != "dumb";
}

Colour colour_for(int descriptor) {
  return is_capable_terminal(descriptor) && environment("NO_COLOR").empty() ? Colour::on
                                                                            : Colour::off;
}

void reserve_standard_streams() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Read-only, so that writing to it still fails.
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0) {
      throw_host_error("open /dev/null");
    }
  }
}

}  // namespace pvlab
