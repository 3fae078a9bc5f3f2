// The checker's memory model: a store buffer for each CPU, and happens-before for each byte.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "model.hpp"

namespace pvlab::check {

// Steps are numbered from 1 across all CPUs, and are the entries of the vector clocks.
using StepNumber = std::int16_t;

constexpr bool is_plain(Operation operation) {
  return operation == Operation::read || operation == Operation::write;
}

class Memory {
 public:
  // Accesses must lie in `bytes`. Those from `stacks_from` on are neither buffered nor checked for
  // races, because stack frames come and go unseen.
  Memory(std::span<std::byte> bytes, std::size_t stacks_from);
  void forget_all();

  [[nodiscard]] bool contains(Word word) const;

  struct AccessResult {
    u64 found = 0;
    StepNumber races_with = 0;  // an earlier access that does not happen before this one
    u64 source = 0;             // identifies the writes that it saw
  };
  // `identity` tells this access from every other of every schedule.
  AccessResult perform(CpuId id, const Access& access, StepNumber step, u64 identity);
  void fence(CpuId id, StepNumber step);
  // By the host: seen at once, and orders nothing.
  void write_directly(Word word, u64 value);

  // What `cpu` would read once `other` has committed its stores.
  [[nodiscard]] u64 peek(CpuId cpu, Word word, CpuId other) const;
  [[nodiscard]] u64 peek(CpuId cpu, Word word) const { return peek(cpu, word, cpu); }

  struct BufferedStore {
    Word word;
    u64 value;
    StepNumber step;
    // An atomic load has run since, so that delaying this store differs from preempting before it.
    bool is_overtaken;
    bool is_plain;
    u64 identity;
    StepNumber __attribute__((vector_size(2 * max_cpus))) released;
  };
  [[nodiscard]] std::span<const BufferedStore> buffer(CpuId cpu) const {
    return cpus_[number(cpu)].buffer;
  }
  void commit(CpuId cpu, std::size_t count);
  void commit(CpuId cpu) { commit(cpu, buffer(cpu).size()); }

  // Equal where the same writes have reached memory in the same order.
  [[nodiscard]] u64 fingerprint() const { return fingerprint_; }

 private:
  using Clock = decltype(BufferedStore::released);
  enum Kind : u8 { plain_read, plain_write, atomic_read, atomic_write };

  struct Byte {
    Clock released;                 // what an acquire that reads it learns
    std::array<Clock, 4> accessed;  // by Kind
  };
  struct Granule {
    std::array<Byte, 8> bytes;
    u64 version;
    std::size_t index;
  };
  struct Cpu {
    Clock clock{};
    Clock fenced{};    // its clock at its last fence, which later relaxed stores release
    Clock observed{};  // what its next fence acquires
    std::vector<BufferedStore> buffer;
  };

  [[nodiscard]] std::size_t offset_of(Word word) const;
  Granule& granule_of(Word word);
  std::span<Byte> bytes_of(Word word);
  StepNumber record(CpuId cpu, Word word, Kind kind);
  const BufferedStore* forward(CpuId cpu, Word word, bool may_forward);
  void observe(Cpu& cpu, Word word, Order order);
  void write(Word word, u64 value, u64 identity);

  std::span<std::byte> bytes_;
  std::size_t stacks_from_;
  std::vector<u32> slots_;  // for each 8 bytes, its place in `granules_` + 1
  std::vector<Granule> granules_;
  std::array<Cpu, max_cpus> cpus_;
  u64 fingerprint_ = 0;
};

u64 value_in(Word word);
void put(Word word, u64 value);
// What `access` leaves in a word that held `found`, if it writes at all.
std::optional<u64> value_written(const Access& access, u64 found);

}  // namespace pvlab::check
