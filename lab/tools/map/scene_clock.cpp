#include "scene_clock.hpp"

#include <cstring>

#include "vmm/support/errors.hpp"
#include "vmm/support/host_clock.hpp"

namespace pvlab::map {
namespace {

// RAM below the image that the built-in guest's boot leaves free. The word has a page of its own,
// since a store near code makes a CPU, and an emulator even more, fetch that code again.
constexpr GuestAddress reading_address{0x7'f000};
constexpr GuestAddress first_copy{0x8'0000};
constexpr u64 copy_bytes = 64;
constexpr u64 fence_bytes = 3;
constexpr u64 read_bytes = 5;

// Each reading adds this, so that no two are equal. It is less than a reading takes, even when
// shared among all who spin.
constexpr Nanos step_per_reading = 4ns;

class Assembler {
 public:
  Assembler(const GuestMemory& memory, GuestAddress start) : memory_(memory), next_(start) {}

  void emit(std::initializer_list<u8> opcode, std::initializer_list<u64> operands = {}) {
    put(opcode.begin(), opcode.size());
    for (const u64 operand : operands) {
      put(&operand, sizeof(u32));
    }
  }
  void jump(GuestAddress target) { emit({0xe9}, {number(target) - number(next_) - 5}); }

 private:
  void put(const void* bytes, std::size_t count) {
    std::memcpy(memory_.bytes(next_, count).data(), bytes, count);
    next_ = next_ + count;
  }

  GuestMemory memory_;
  GuestAddress next_;
};

}  // namespace

SceneClock::SceneClock(const GuestMemory& memory, u64 hertz)
    : memory_(memory), scale_{{}, hertz}, reading_(memory.object<u64>(reading_address)) {}

void SceneClock::take_over(const Addresses& clock_reads) {
  if (first_copy + clock_reads.size() * copy_bytes > lowest_image_address) {
    throw InputError("the lock reads the clock in more than 8192 places. Inline less of it.");
  }
  // Later than any reading that the lock took at boot, and with the same low bits in every run.
  constexpr u64 low_bits = (u64{1} << 40U) - 1;
  advance({(host_ticks().count | low_bits) + 1}, 10s);
  sites_ = clock_reads;
  const u64 word = number(reading_address);
  const u64 step = std::max<u64>(1, scale_.reading_at(Instant{step_per_reading}).count);
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    const GuestAddress start = first_copy + i * copy_bytes;
    Assembler(memory_, sites_[i]).jump(start);
    Assembler copy(memory_, start);
    copy.emit({0x0f, 0xae, 0xe8, 0x0f, 0x31});            // lfence; rdtsc, for the time they take
    copy.emit({0x48, 0x8b, 0x04, 0x25}, {word});          // mov rax, [word]
    copy.emit({0x48, 0x8d, 0x80}, {step});                // lea rax, [rax + step]
    copy.emit({0x48, 0x89, 0x04, 0x25}, {word});          // mov [word], rax
    copy.emit({0x8b, 0x14, 0x25}, {word + sizeof(u32)});  // mov edx, [word + 4]
    copy.emit({0x8b, 0x04, 0x25}, {word});                // mov eax, [word]
    copy.jump(sites_[i] + read_bytes);
  }
}

void SceneClock::advance(Ticks from, Nanos time) {
  set(std::max(now(), from + scale_.reading_at(Instant{time})));
}

GuestAddress SceneClock::moved(GuestAddress original) const {
  for (std::size_t i = 0; i < sites_.size(); ++i) {
    if (original == sites_[i] + fence_bytes) {
      return first_copy + i * copy_bytes + fence_bytes;
    }
  }
  return original;
}

GuestAddress SceneClock::original(GuestAddress moved) const {
  const u64 offset = number(moved) - number(first_copy);
  return offset / copy_bytes < sites_.size() && offset % copy_bytes == fence_bytes
             ? sites_[offset / copy_bytes] + fence_bytes
             : moved;
}

}  // namespace pvlab::map
