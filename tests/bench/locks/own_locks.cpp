#include "lock_calls.h"
#include "locks/all.hpp"
#include "locks/native_platform.hpp"

using Tas = pvlab::Tas<pvlab::NativePlatform>;
using Ticket = pvlab::Ticket<pvlab::NativePlatform>;
using Mcs = pvlab::Mcs<pvlab::NativePlatform>;

PVLAB_DEFINE_LOCK_CALLS(own_tas, static_cast<Tas*>(lock)->lock(), static_cast<Tas*>(lock)->unlock())
PVLAB_DEFINE_LOCK_CALLS(own_ticket, static_cast<Ticket*>(lock)->lock(),
                        static_cast<Ticket*>(lock)->unlock())
PVLAB_DEFINE_LOCK_CALLS(own_mcs, static_cast<Mcs*>(lock)->lock(), static_cast<Mcs*>(lock)->unlock())
