// Errors whose remedy is a command line's. Where the options come from a file, it is another.
#pragma once

#include "vmm/support/errors.hpp"

namespace pvlab {

class NeedsSimulator : public InputError {
  using InputError::InputError;
};

class MoreLocksThanVms : public InputError {
  using InputError::InputError;
};

}  // namespace pvlab
