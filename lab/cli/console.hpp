// Passes guests' consoles on to a standard stream.
#pragma once

#include <unistd.h>

#include <exception>

#include "lab/text/console_text.hpp"
#include "streams.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

// An engine's hooks must not throw, so a failed write is kept for later and stops the run.
class Console {
 public:
  Console(u32 vm_count, int descriptor)
      : text_(vm_count, isatty(descriptor) == 1 ? ConsoleText::Reader::terminal
                                                : ConsoleText::Reader::program),
        descriptor_(descriptor) {}

  void add(VmId vm, std::string_view bytes) { write(text_.add(vm, bytes)); }
  void finish() { write(text_.finish()); }
  [[nodiscard]] const std::exception_ptr& error() const { return error_; }

 private:
  void write(std::string_view text) {
    try {
      if (!error_) {
        write_all(descriptor_, text,
                  descriptor_ == STDOUT_FILENO ? "standard output" : "standard error");
      }
    } catch (const HostError&) {
      error_ = std::current_exception();
    }
  }

  ConsoleText text_;
  int descriptor_;
  std::exception_ptr error_;
};

}  // namespace pvlab
