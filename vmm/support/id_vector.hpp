#pragma once

#include <vector>

#include "locks/types.hpp"

namespace pvlab {

// The ids 0 to count - 1, for a range-based loop.
template <class Id>
class IdRange {
 public:
  struct Iterator {
    u32 value;
    Id operator*() const { return Id{value}; }
    void operator++() { ++value; }
    bool operator==(const Iterator&) const = default;
  };

  explicit IdRange(std::size_t count) : count_(static_cast<u32>(count)) {}
  [[nodiscard]] Iterator begin() const { return {0}; }
  [[nodiscard]] Iterator end() const { return {count_}; }

 private:
  u32 count_;
};

// A vector that takes only its own kind of id as an index.
template <class Id, class T>
class IdVector : public std::vector<T> {
 public:
  using std::vector<T>::vector;

  T& operator[](Id id) { return std::vector<T>::operator[](static_cast<u32>(id)); }
  const T& operator[](Id id) const { return std::vector<T>::operator[](static_cast<u32>(id)); }
  [[nodiscard]] IdRange<Id> ids() const { return IdRange<Id>(this->size()); }
};

}  // namespace pvlab
