/* Concurrency Kit's ticket lock (libck-dev): pvlab compare --lock examples/ck_ticket.c,ticket */
#include <ck_spinlock.h>

#include "locks/c_lock.h"

PVLAB_C_LOCK(ck_spinlock_ticket_t);

void pvlab_init(ck_spinlock_ticket_t* lock) { ck_spinlock_ticket_init(lock); }
void pvlab_lock(ck_spinlock_ticket_t* lock) { ck_spinlock_ticket_lock(lock); }
bool pvlab_try_lock(ck_spinlock_ticket_t* lock) { return ck_spinlock_ticket_trylock(lock); }
void pvlab_unlock(ck_spinlock_ticket_t* lock) { ck_spinlock_ticket_unlock(lock); }
