#include "memory.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "locks/random.hpp"

namespace pvlab::check {
namespace {

bool acquires(Order order) { return order != Order::relaxed && order != Order::release; }
bool releases(Order order) { return order != Order::relaxed && order != Order::acquire; }

template <class Clock>
void join(Clock& clock, Clock other) {
  clock = clock > other ? clock : other;
}

std::uintptr_t start_of(Word word) { return reinterpret_cast<std::uintptr_t>(word.address); }
std::uintptr_t end_of(Word word) { return start_of(word) + word.size; }
bool overlap(Word a, Word b) { return start_of(a) < end_of(b) && start_of(b) < end_of(a); }
u64 mask_of(Word word) { return ~u64{0} >> (64 - 8 * word.size); }
u64 shift_of(Word word) { return start_of(word) % 8 * 8; }

u64 overlay(Word word, u64 value, const Memory::BufferedStore& store) {
  const u64 others = (value << shift_of(word)) & ~(mask_of(store.word) << shift_of(store.word));
  return (others | store.value << shift_of(store.word)) >> shift_of(word) & mask_of(word);
}

}  // namespace

// Words are aligned, so each lies within one aligned 8 bytes.
u64 value_in(Word word) {
  u64 all = 0;
  std::memcpy(&all, static_cast<const char*>(word.address) - start_of(word) % 8, sizeof all);
  return all >> shift_of(word) & mask_of(word);
}

void put(Word word, u64 value) { std::memcpy(const_cast<void*>(word.address), &value, word.size); }

std::optional<u64> value_written(const Access& access, u64 found) {
  switch (access.operation) {
    case Operation::read:
    case Operation::load:
      return std::nullopt;
    case Operation::compare_exchange:
      return found == access.expected ? std::optional{access.operand} : std::nullopt;
    case Operation::fetch_add:
      return (found + access.operand) & mask_of(access.word);
    case Operation::fetch_or:
      return found | access.operand;
    case Operation::fetch_and:
      return found & access.operand;
    default:
      return access.operand;
  }
}

Memory::Memory(std::span<std::byte> bytes, std::size_t stacks_from)
    : bytes_(bytes), stacks_from_(stacks_from), slots_(bytes.size() / 8) {}

void Memory::forget_all() {
  for (const Granule& granule : granules_) {
    slots_[granule.index] = 0;
  }
  granules_.clear();
  for (Cpu& cpu : cpus_) {
    cpu.clock = cpu.fenced = cpu.observed = Clock{};
    cpu.buffer.clear();
  }
  fingerprint_ = 0;
}

std::size_t Memory::offset_of(Word word) const {
  return start_of(word) - start_of({bytes_.data()});
}

bool Memory::contains(Word word) const {
  return offset_of(word) < bytes_.size() && word.size <= 8 &&
         (start_of(word) & (word.size - 1)) == 0;
}

Memory::Granule& Memory::granule_of(Word word) {
  const std::size_t index = offset_of(word) / 8;
  if (slots_[index] == 0) {
    granules_.emplace_back().index = index;
    slots_[index] = static_cast<u32>(granules_.size());
  }
  return granules_[slots_[index] - 1];
}

std::span<Memory::Byte> Memory::bytes_of(Word word) {
  return std::span(granule_of(word).bytes).subspan(start_of(word) % 8, word.size);
}

Memory::AccessResult Memory::perform(CpuId id, const Access& access, StepNumber step,
                                     u64 identity) {
  Cpu& cpu = cpus_[number(id)];
  const Word word = access.word;
  const bool plain = is_plain(access.operation);
  cpu.clock[number(id)] = step;

  if (access.operation == Operation::write || access.operation == Operation::store) {
    const Clock released = plain ? Clock{} : releases(access.order) ? cpu.clock : cpu.fenced;
    cpu.buffer.push_back({word, access.operand, step, false, plain, identity, released});
    if (access.order == Order::seq_cst || offset_of(word) >= stacks_from_) {
      commit(id);
    }
    return {.races_with = record(id, word, plain ? plain_write : atomic_write)};
  }

  const bool only_reads = plain || access.operation == Operation::load;
  // Unlike x86, and like the C++ model, an update that does not release may pass earlier stores.
  if (!only_reads && releases(access.order)) {
    commit(id);
  }
  const BufferedStore* own = forward(id, word, only_reads);
  AccessResult outcome{.found = own != nullptr ? overlay(word, 0, *own) : value_in(word),
                       .source = own != nullptr ? 0 : granule_of(word).version};
  const std::optional<u64> written = value_written(access, outcome.found);
  if (!plain && own == nullptr) {
    observe(cpu, word, only_reads || written ? access.order : Order::relaxed);
  }
  if (written) {
    // An update continues the release sequence that it finds.
    for (Byte& byte : bytes_of(word)) {
      join(byte.released, releases(access.order) ? cpu.clock : cpu.fenced);
    }
    write(word, *written, identity);
  }
  outcome.races_with = record(id, word, plain ? plain_read : written ? atomic_write : atomic_read);
  return outcome;
}

// The buffered store that holds all of `word`. One that holds only a part is committed first.
const Memory::BufferedStore* Memory::forward(CpuId cpu, Word word, bool may_forward) {
  const std::span<const BufferedStore> stores = buffer(cpu);
  for (std::size_t count = stores.size(); count != 0; --count) {
    const BufferedStore& store = stores[count - 1];
    if (overlap(store.word, word)) {
      if (may_forward && store.word.size >= word.size) {
        return &store;
      }
      commit(cpu, count);
      break;
    }
  }
  return nullptr;
}

void Memory::observe(Cpu& cpu, Word word, Order order) {
  for (const Byte& byte : bytes_of(word)) {
    join(acquires(order) ? cpu.clock : cpu.observed, byte.released);
  }
  for (BufferedStore& store : cpu.buffer) {
    store.is_overtaken = true;
  }
}

StepNumber Memory::record(CpuId cpu, Word word, Kind kind) {
  if (offset_of(word) >= stacks_from_) {
    return 0;
  }
  const Clock clock = cpus_[number(cpu)].clock;
  Clock own{};
  own[number(cpu)] = clock[number(cpu)];
  Clock conflicting{};
  for (Byte& byte : bytes_of(word)) {
    join(conflicting, byte.accessed[plain_write]);
    if (kind == plain_read || kind == plain_write) {
      join(conflicting, byte.accessed[atomic_write]);
    }
    if (kind == plain_write || kind == atomic_write) {
      join(conflicting, byte.accessed[plain_read]);
    }
    if (kind == plain_write) {
      join(conflicting, byte.accessed[atomic_read]);
    }
    join(byte.accessed[kind], own);
  }
  const Clock unordered = conflicting & (conflicting > clock);
  if (std::bit_cast<__uint128_t>(unordered) == 0) [[likely]] {
    return 0;
  }
  return std::ranges::max(std::bit_cast<std::array<StepNumber, max_cpus>>(unordered));
}

void Memory::fence(CpuId id, StepNumber step) {
  Cpu& cpu = cpus_[number(id)];
  commit(id);
  cpu.clock[number(id)] = step;
  join(cpu.clock, cpu.observed);
  cpu.fenced = cpu.clock;
}

void Memory::commit(CpuId cpu, std::size_t count) {
  std::vector<BufferedStore>& stores = cpus_[number(cpu)].buffer;
  for (const BufferedStore& store : std::span(stores).first(count)) {
    for (Byte& byte : bytes_of(store.word)) {
      byte.released = store.released;
    }
    write(store.word, store.value, store.identity);
  }
  stores.erase(stores.begin(), stores.begin() + static_cast<std::ptrdiff_t>(count));
}

void Memory::write_directly(Word word, u64 value) {
  write(word, value, mix(offset_of(word)) + value);
}

void Memory::write(Word word, u64 value, u64 identity) {
  u64& version = granule_of(word).version;
  fingerprint_ ^= version;
  version = mix(version + identity);
  fingerprint_ ^= version;
  put(word, value);
}

u64 Memory::peek(CpuId cpu, Word word, CpuId other) const {
  u64 value = value_in(word);
  for (const CpuId owner : {other, cpu}) {
    for (const BufferedStore& store : buffer(owner)) {
      value = overlap(store.word, word) ? overlay(word, value, store) : value;
    }
  }
  return value;
}

}  // namespace pvlab::check
