/* Both sides of the lock comparison, each compiled apart from the loop that times it, so that the
 * calls and the alignment are the same. `lock` points to a zeroed cache line. NAME_pairs has
 * `count` acquisitions and releases inlined in one loop, as a user of either's headers gets them.
 */
#ifndef PVLAB_TESTS_BENCH_LOCKS_LOCK_CALLS_H
#define PVLAB_TESTS_BENCH_LOCKS_LOCK_CALLS_H

#ifdef __cplusplus
extern "C" {
#endif

#define PVLAB_LOCK_CALLS(name)                                  \
  __attribute__((aligned(64))) void name##_acquire(void* lock); \
  __attribute__((aligned(64))) void name##_release(void* lock); \
  __attribute__((aligned(64))) void name##_pairs(void* lock, int count)

/* Defines all three from two expressions in `lock`. */
#define PVLAB_DEFINE_LOCK_CALLS(name, acquire, release) \
  void name##_acquire(void* lock) { acquire; }          \
  void name##_release(void* lock) { release; }          \
  void name##_pairs(void* lock, int count) {            \
    for (; count != 0; --count) {                       \
      acquire;                                          \
      release;                                          \
    }                                                   \
  }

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
