/* Concurrency Kit's headers do not compile as C++. */
#include <ck_spinlock.h>

#include "lock_calls.h"

/* CK leaves the node to its caller. This is the cheapest place for one. */
static _Thread_local _Alignas(64) ck_spinlock_mcs_context_t node;

PVLAB_DEFINE_LOCK_CALLS(peer_fas, ck_spinlock_fas_lock(lock), ck_spinlock_fas_unlock(lock))
PVLAB_DEFINE_LOCK_CALLS(peer_cas, ck_spinlock_cas_lock(lock), ck_spinlock_cas_unlock(lock))
PVLAB_DEFINE_LOCK_CALLS(peer_ticket, ck_spinlock_ticket_lock(lock), ck_spinlock_ticket_unlock(lock))
PVLAB_DEFINE_LOCK_CALLS(peer_mcs, ck_spinlock_mcs_lock(lock, &node),
                        ck_spinlock_mcs_unlock(lock, &node))
