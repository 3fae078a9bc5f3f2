#pragma once

#include <string>

#include "vmm/support/errors.hpp"

namespace pvlab {

// The message of the InputError that `attempt` throws.
template <class Attempt>
std::string refusal_of(Attempt attempt) {
  try {
    attempt();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace pvlab
