/* Concurrency Kit's headers do not compile as C++. */
#include <ck_spinlock.h>

#include "lock_calls.h"

/* CK leaves the node to its caller. This is the cheapest place for one. */
static _Thread_local _Alignas(64) ck_spinlock_mcs_context_t node;

void peer_fas_acquire(void* lock) { ck_spinlock_fas_lock(lock); }
void peer_fas_release(void* lock) { ck_spinlock_fas_unlock(lock); }
void peer_cas_acquire(void* lock) { ck_spinlock_cas_lock(lock); }
void peer_cas_release(void* lock) { ck_spinlock_cas_unlock(lock); }
void peer_ticket_acquire(void* lock) { ck_spinlock_ticket_lock(lock); }
void peer_ticket_release(void* lock) { ck_spinlock_ticket_unlock(lock); }
void peer_mcs_acquire(void* lock) { ck_spinlock_mcs_lock(lock, &node); }
void peer_mcs_release(void* lock) { ck_spinlock_mcs_unlock(lock, &node); }
