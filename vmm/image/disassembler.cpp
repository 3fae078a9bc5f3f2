#include "disassembler.hpp"

#include <capstone/capstone.h>

#include <algorithm>
#include <utility>

#include "vmm/support/errors.hpp"

namespace pvlab {

Disassembler::Disassembler(const GuestMemory& memory) : memory_(memory) {
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &capstone_) != CS_ERR_OK) {
    throw HostError("Capstone cannot decode x86-64. Install a build of it that includes x86.");
  }
}

Disassembler::~Disassembler() { cs_close(&capstone_); }

std::optional<Instruction> Disassembler::at(GuestAddress address) const {
  constexpr u64 longest_instruction = 15;
  if (number(address) >= memory_.size()) {
    return std::nullopt;
  }
  const std::span<const std::byte> code =
      memory_.bytes(address, std::min(longest_instruction, memory_.size() - number(address)));
  cs_insn* decoded = nullptr;
  if (cs_disasm(capstone_, reinterpret_cast<const u8*>(code.data()), code.size(), number(address),
                1, &decoded) == 0) {
    return std::nullopt;
  }
  Instruction instruction{.address = address,
                          .bytes = {decoded->bytes, decoded->bytes + decoded->size},
                          .mnemonic = decoded->mnemonic,
                          .operands = decoded->op_str};
  cs_free(decoded, 1);
  return instruction;
}

std::vector<Instruction> Disassembler::between(GuestAddress start, GuestAddress end) const {
  std::vector<Instruction> instructions;
  while (start != end) {
    std::optional<Instruction> next = at(start);
    if (!next || next->end() > end) {
      return {};
    }
    start = next->end();
    instructions.push_back(std::move(*next));
  }
  return instructions;
}

}  // namespace pvlab
