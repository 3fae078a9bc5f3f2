// What an image puts in RAM, read from its program headers and checked.
#pragma once

#include <vector>

#include "guest_memory.hpp"
#include "image_file.hpp"

namespace pvlab {

struct Segment {
  GuestAddress start{};
  GuestAddress end{};
  std::vector<std::byte> initial;  // the rest is zeros
  bool executable = false;
};

struct Program {
  GuestAddress entry{};
  std::vector<Segment> segments;  // at least one; in rising order, and apart
  std::vector<std::byte> thread_local_initial;
  u64 thread_local_size = 0;
  u64 thread_local_alignment = 1;
};

// Throws InputError.
Program read_program(const ImageFile& file);

}  // namespace pvlab
