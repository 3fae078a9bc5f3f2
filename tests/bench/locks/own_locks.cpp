#include "lock_calls.h"
#include "locks/all.hpp"
#include "locks/native_platform.hpp"

using Tas = pvlab::Tas<pvlab::NativePlatform>;
using Ticket = pvlab::Ticket<pvlab::NativePlatform>;
using Mcs = pvlab::Mcs<pvlab::NativePlatform>;

void own_tas_acquire(void* lock) { static_cast<Tas*>(lock)->lock(); }
void own_tas_release(void* lock) { static_cast<Tas*>(lock)->unlock(); }
void own_ticket_acquire(void* lock) { static_cast<Ticket*>(lock)->lock(); }
void own_ticket_release(void* lock) { static_cast<Ticket*>(lock)->unlock(); }
void own_mcs_acquire(void* lock) { static_cast<Mcs*>(lock)->lock(); }
void own_mcs_release(void* lock) { static_cast<Mcs*>(lock)->unlock(); }
