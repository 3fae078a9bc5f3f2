#pragma once

#include "types.hpp"

namespace pvlab {

// When a lock calls Platform::mark_head, which `--preempt head` needs.
enum class QueueHead : u8 { never, always, without_hypervisor, as_chosen_at_boot };

}  // namespace pvlab
