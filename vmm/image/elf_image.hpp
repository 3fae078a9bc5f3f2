// A guest image: a static x86-64 ELF executable. The file is untrusted.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "guest_memory.hpp"

namespace pvlab {

// RAM below this is the VMM's, for the boot information.
inline constexpr GuestAddress lowest_image_address{u64{1} << 20U};

// What each vCPU's thread-local storage starts as. `size` covers `initial` and the zeros after it.
struct ThreadLocalTemplate {
  std::span<const std::byte> initial;
  u64 size = 0;       // a multiple of the alignment: the block ends at the thread pointer
  u64 alignment = 1;  // a power of two, at most 4096
};

struct Symbol {
  std::string name;  // demangled, and safe to print
  GuestAddress start{};
  u64 size = 0;
  std::string linker_name{};  // not demangled, and safe to print
};

class ElfImage {
 public:
  // Both throw InputError, naming the cause and the remedy, for anything that cannot be run.
  static ElfImage from_file(const std::filesystem::path& path);
  // `bytes` must outlive the image.
  static ElfImage from_bytes(std::span<const std::byte> bytes, std::string name);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] GuestAddress entry() const;
  // Just past the highest byte that the image occupies, its BSS included.
  [[nodiscard]] GuestAddress end() const;
  // Just past its last executable segment.
  [[nodiscard]] GuestAddress code_end() const;
  [[nodiscard]] bool is_code(GuestAddress address) const;
  // The whole file. Throws InputError if it has changed.
  [[nodiscard]] std::vector<std::byte> file_bytes() const;
  [[nodiscard]] const ThreadLocalTemplate& thread_locals() const;

  // `memory` is zeroed and reaches end(). The BSS is left untouched, so it costs nothing.
  void load_into(const GuestMemory& memory) const;

  // Symbols are read on first use. A stripped image has none, nor has one whose file has been
  // overwritten by then. `name` may be mangled or not.
  [[nodiscard]] std::optional<Symbol> symbol_at(GuestAddress address) const;
  [[nodiscard]] std::optional<Symbol> symbol_named(std::string_view name) const;

 private:
  struct Contents;
  explicit ElfImage(std::shared_ptr<const Contents> contents);

  std::shared_ptr<const Contents> contents_;
};

}  // namespace pvlab
