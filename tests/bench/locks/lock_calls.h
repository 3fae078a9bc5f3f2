/* Both sides of the lock comparison, each compiled apart from the loop that times it, so that the
 * calls and the alignment are the same. `lock` points to a zeroed cache line. */
#ifndef PVLAB_TESTS_BENCH_LOCKS_LOCK_CALLS_H
#define PVLAB_TESTS_BENCH_LOCKS_LOCK_CALLS_H

#ifdef __cplusplus
extern "C" {
#endif

#define PVLAB_LOCK_CALLS(name)                                  \
  __attribute__((aligned(64))) void name##_acquire(void* lock); \
  __attribute__((aligned(64))) void name##_release(void* lock)

PVLAB_LOCK_CALLS(own_tas);
PVLAB_LOCK_CALLS(own_ticket);
PVLAB_LOCK_CALLS(own_mcs);
PVLAB_LOCK_CALLS(peer_fas);
PVLAB_LOCK_CALLS(peer_cas);
PVLAB_LOCK_CALLS(peer_ticket);
PVLAB_LOCK_CALLS(peer_mcs);

#undef PVLAB_LOCK_CALLS

#ifdef __cplusplus
}
#endif

#endif
