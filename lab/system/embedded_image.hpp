#pragma once

#include <cstddef>
#include <span>

// Defines `std::span<const std::byte> name()`: the file that pvlab_embed_guest() in CMake has given
// to this source file.
#define PVLAB_EMBED_IMAGE(name)                                         \
  asm(".pushsection .rodata\n.balign 64\n" #name                        \
      "_start:\n"                                                       \
      ".incbin \"" PVLAB_IMAGE_PATH "\"\n" #name "_end:\n.popsection"); \
  extern "C" const std::byte name##_start[], name##_end[];              \
  static std::span<const std::byte> name() { return {name##_start, name##_end}; }
