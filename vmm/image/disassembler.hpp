// Decodes x86-64 code as it stands in a guest's RAM.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "guest_memory.hpp"

namespace pvlab {

struct Instruction {
  GuestAddress address{};
  std::vector<u8> bytes;
  std::string mnemonic;
  std::string operands;  // in Intel's syntax

  [[nodiscard]] GuestAddress end() const { return address + bytes.size(); }
};

class Disassembler {
 public:
  // Throws HostError if Capstone was built without x86.
  explicit Disassembler(const GuestMemory& memory);
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler();

  // Absent outside RAM, and for bytes that are no instruction.
  [[nodiscard]] std::optional<Instruction> at(GuestAddress address) const;
  // Those that fill [start, end) exactly, or none if decoding from `start` does not arrive at
  // `end`.
  [[nodiscard]] std::vector<Instruction> between(GuestAddress start, GuestAddress end) const;

 private:
  GuestMemory memory_;
  std::size_t capstone_ = 0;
};

}  // namespace pvlab
