// What must hold for any bytes at all. The seeded tests and libFuzzer share it.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <stdexcept>
#include <vector>

#include "vmm/image/fault_report.hpp"
#include "vmm/support/errors.hpp"

namespace pvlab {

inline void require(bool holds, const char* what) {
  if (!holds) {
    throw std::logic_error(what);
  }
}

inline void require_printable(const std::string& text) {
  const auto is_control = [](char c) { return static_cast<u8>(c) < ' ' && c != '\n'; };
  require(!text.empty() && std::none_of(text.begin(), text.end(), is_control), "printable text");
}

// Says whether the loader accepted the file. Throws std::logic_error if it broke a promise.
inline bool exercise_image(std::span<const std::byte> file) {
  std::optional<ElfImage> image;
  try {
    image = ElfImage::from_bytes(file, "fuzzed");
  } catch (const InputError& error) {
    require_printable(error.what());
    return false;
  }
  require(image->entry() >= lowest_image_address && image->entry() < image->end(), "entry inside");
  require(number(image->end()) <= largest_memory_bytes, "end within the largest RAM");
  const ThreadLocalTemplate& locals = image->thread_locals();
  require(std::has_single_bit(locals.alignment) && locals.alignment <= 4096 &&
              locals.size % locals.alignment == 0 && locals.initial.size() <= locals.size,
          "a usable thread-local template");
  require_printable(describe_place(*image, image->entry()));
  require(!image->symbol_named(""), "no symbol without a name");

  // Shared and never cleared, for speed. The image goes at its end, where a sanitizer sees
  // overruns.
  static std::vector<std::byte> ram(u64{40} << 20U);
  if (number(image->end()) <= ram.size()) {
    const GuestMemory memory{std::span{ram}.last(number(image->end()))};
    image->load_into(memory);
    for (const GuestAddress rip : {image->entry() + 5, GuestAddress{memory.size() - 1}}) {
      require_printable(describe_exception({.vector = 13}, {.rip = rip}, memory));
      require_printable(describe_registers_and_code({.rip = rip}, *image, memory));
    }
  }
  return true;
}

}  // namespace pvlab
