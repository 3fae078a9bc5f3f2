#pragma once

#include <rapidcheck.h>

#include "locks/types.hpp"

namespace pvlab::test {

// Inside a property: a number from the whole range, however small the test case.
inline u32 any_below(std::size_t bound) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, static_cast<u32>(bound)));
}

}  // namespace pvlab::test
