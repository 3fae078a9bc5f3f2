#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "arithmetic.hpp"
#include "vmm/support/id_vector.hpp"
#include "vmm/support/ids.hpp"

namespace pvlab::sim {

// Later than any run's end.
inline constexpr SimTime far_future{i64{1} << 52U};

// Each pCPU's one next event. Ties go to the lower id.
//
// Events wait in a tournament tree, where moving one takes no branch that can be mispredicted. But
// under a queued lock only a few pCPUs are busy at a time, so a few events that are due soon wait
// in a short sorted list instead. Such a pCPU's leaf keeps its older and later time, which cannot
// come first. A spinner that is parked until that time again then never touches the tree.
class EventQueue {
 public:
  // Every pCPU starts with an event at time 0.
  explicit EventQueue(std::size_t pcpus) : leaves_(std::bit_ceil(pcpus)) {
    tree_.fill(none);
    soon_.fill(none);
    for (const PcpuId pcpu : IdRange<PcpuId>(pcpus)) {
      set_leaf(pcpu, due_[number(pcpu)] = key_of(pcpu, SimTime{0}));
    }
  }

  [[nodiscard]] SimTime first_time() const { return SimTime{first_key() >> id_bits}; }

  // Begins the first event. Its pCPU must be given another by set() before the next is taken.
  PcpuId take_first() {
    taken_ = first_key();
    if (taken_ == soon_[0]) [[likely]] {
      soon_ = {soon_[1], soon_[2], soon_[3], none};
    }
    return pcpu_of(taken_);
  }

  // The time of the first event of any pCPU but the one that was taken.
  SimTime first_time_of_others() {
    if (pcpu_of(tree_[1]) == pcpu_of(taken_)) [[unlikely]] {
      set_leaf(pcpu_of(taken_), none);
    }
    return first_time();
  }

  // For the pCPU that was taken.
  [[gnu::always_inline]] void set(PcpuId pcpu, SimTime time) {
    const Key key = due_[number(pcpu)] = key_of(pcpu, time);
    if (key < leaf(pcpu) && belongs_in_list(key)) [[likely]] {
      insert(key);
    } else if (key != leaf(pcpu)) {
      set_leaf(pcpu, key);
    }
  }

  // For any other pCPU. It does nothing unless that makes the event earlier.
  [[gnu::always_inline]] void bring_forward(PcpuId pcpu, SimTime time) {
    const Key key = key_of(pcpu, time);
    const Key old = due_[number(pcpu)];
    if (key >= old) {
      return;
    }
    due_[number(pcpu)] = key;
    if (old != leaf(pcpu)) [[unlikely]] {
      remove(old);
    }
    if (belongs_in_list(key)) {
      insert(key);
      return;
    }
    for (std::size_t node = leaves_ + number(pcpu); node > 0; node /= 2) {
      tree_[node] = earlier(tree_[node], key);
    }
  }

 private:
  // A time, and below it the pCPU. There is room for times well beyond `far_future`.
  using Key = u64;

  static constexpr Key none = ~Key{0};
  static constexpr u32 id_bits = 10;
  static_assert(most_simulated_cpus <= 1U << id_bits);
  // A later event would keep its place in the list for too long.
  static constexpr SimTime soon = 4us;

  static Key key_of(PcpuId pcpu, SimTime time) {
    return static_cast<u64>(time.count()) << id_bits | number(pcpu);
  }
  static PcpuId pcpu_of(Key key) { return PcpuId{static_cast<u32>(key % (1U << id_bits))}; }

  [[nodiscard]] Key first_key() const { return earlier(soon_[0], tree_[1]); }
  [[nodiscard]] Key leaf(PcpuId pcpu) const { return tree_[leaves_ + number(pcpu)]; }
  [[nodiscard]] bool belongs_in_list(Key key) const {
    return soon_.back() == none && key < taken_ + key_of(PcpuId{0}, soon);
  }

  [[gnu::always_inline]] void insert(Key key) {
#pragma GCC unroll 3
    for (std::size_t place = 0; place < 3; ++place) {
      const Key kept = soon_[place];
      soon_[place] = earlier(kept, key);
      key ^= kept ^ soon_[place];  // the other of the two
    }
    soon_.back() = key;
  }

  [[gnu::noinline]] void remove(Key key) {
    std::fill(std::remove(soon_.begin(), soon_.end(), key), soon_.end(), none);
  }

  void set_leaf(PcpuId pcpu, Key key) {
    std::size_t node = leaves_ + number(pcpu);
    for (tree_[node] = key; node > 1; tree_[node /= 2] = key) {
      key = earlier(key, tree_[node ^ 1U]);
    }
  }

  std::array<Key, 4> soon_{};  // in order
  Key taken_ = 0;
  std::size_t leaves_;
  std::array<Key, 2U << id_bits> tree_{};
  std::array<Key, 1U << id_bits> due_{};
};

}  // namespace pvlab::sim
