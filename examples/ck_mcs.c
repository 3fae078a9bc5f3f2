/* Concurrency Kit's MCS lock (libck-dev): pvlab compare --lock examples/ck_mcs.c,mcs */
#include <ck_spinlock.h>

#include "locks/c_lock.h"

typedef ck_spinlock_mcs_t lock_t;
typedef ck_spinlock_mcs_context_t node_t;
PVLAB_C_QUEUE_LOCK(lock_t, node_t);

void pvlab_lock(lock_t* lock, node_t* node) { ck_spinlock_mcs_lock(lock, node); }
bool pvlab_try_lock(lock_t* lock, node_t* node) { return ck_spinlock_mcs_trylock(lock, node); }
void pvlab_unlock(lock_t* lock, node_t* node) { ck_spinlock_mcs_unlock(lock, node); }
