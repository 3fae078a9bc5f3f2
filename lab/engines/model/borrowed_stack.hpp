// Runs a fibre on a stack that it does not own.
#pragma once

#include <boost/context/preallocated.hpp>
#include <boost/context/stack_context.hpp>
#include <cstddef>
#include <span>

namespace pvlab {

// The stack is part of the VM's memory, so that words on it are modelled too.
struct BorrowedStack {
  void deallocate(boost::context::stack_context& /*stack*/) {}
};

inline boost::context::preallocated top_of(std::span<std::byte> stack) {
  boost::context::stack_context context;
  context.size = stack.size();
  context.sp = stack.data() + stack.size();
  return {context.sp, context.size, context};
}

}  // namespace pvlab
