#pragma once

#include <gelf.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "elf_image.hpp"
#include "image_file.hpp"

namespace pvlab {

// An image's functions, variables and labels. They only serve to explain, so a table that is
// damaged or out of date counts as empty.
class SymbolTable {
 public:
  SymbolTable() = default;
  explicit SymbolTable(const ImageFile& file);

  [[nodiscard]] std::optional<Symbol> at(GuestAddress address) const;
  [[nodiscard]] std::optional<Symbol> named(std::string_view name) const;

 private:
  struct Entry {
    u64 name_offset = 0;
    GuestAddress start{};
    u64 size = 0;
    GuestAddress section_end{};
  };

  void read(Elf* elf, Elf_Scn* table, u32 names_section);
  [[nodiscard]] std::string_view raw_name(const Entry& entry) const;
  [[nodiscard]] Symbol symbol(const Entry& entry) const;

  std::string names_;
  std::vector<Entry> entries_;
};

}  // namespace pvlab
