#pragma once

#include <algorithm>
#include <vector>

#include "locks/types.hpp"

namespace pvlab {

// Keeps its first entries, up to a quarter of its capacity, and of the rest those with the greatest
// weight(). Adding never takes long, which would itself show up as a stall.
template <class Entry>
class BoundedLog {
 public:
  explicit BoundedLog(std::size_t capacity) : capacity_(capacity) { entries_.reserve(capacity); }

  void add(const Entry& entry) {
    const std::size_t opening = capacity_ / 4;
    if (entries_.size() == capacity_) {
      ++dropped_;
      if (capacity_ == 0 || !heavier(entry, entries_[opening])) {
        return;
      }
      std::pop_heap(entries_.begin() + opening, entries_.end(), heavier);
      entries_.pop_back();
    }
    entries_.push_back(entry);
    if (entries_.size() > opening) {
      std::push_heap(entries_.begin() + opening, entries_.end(), heavier);
    }
  }

  // In no particular order.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] u64 dropped() const { return dropped_; }

 private:
  static bool heavier(const Entry& a, const Entry& b) { return a.weight() > b.weight(); }

  std::size_t capacity_;
  std::vector<Entry> entries_;  // the opening, and then a heap with the lightest on top
  u64 dropped_ = 0;
};

}  // namespace pvlab
