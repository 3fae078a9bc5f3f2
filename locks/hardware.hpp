// The part of a Platform that is plain machine code, shared by the guest and by native threads.
#pragma once

#include <array>
#include <type_traits>

#include "spin.hpp"
#include "types.hpp"

namespace pvlab {

struct HardwareAtomics {
  using MemoryOrder = Order;
  template <class T>
  using Same = std::type_identity_t<T>;

  template <class T>
  [[gnu::always_inline]] static T load(const T& word, Order order) {
    return __atomic_load_n(&word, static_cast<int>(order));
  }
  template <class T>
  [[gnu::always_inline]] static void store(T& word, Same<T> value, Order order) {
    __atomic_store_n(&word, value, static_cast<int>(order));
  }
  template <class T>
  [[gnu::always_inline]] static T exchange(T& word, Same<T> value, Order order) {
    return __atomic_exchange_n(&word, value, static_cast<int>(order));
  }
  // On failure `expected` gets the value found, and the access is relaxed.
  template <class T>
  [[gnu::always_inline]] static bool compare_exchange(T& word, Same<T>& expected, Same<T> desired,
                                                      Order order) {
    return __atomic_compare_exchange_n(&word, &expected, desired, false, static_cast<int>(order),
                                       __ATOMIC_RELAXED);
  }
  template <class T>
  [[gnu::always_inline]] static T fetch_add(T& word, Same<T> value, Order order) {
    return __atomic_fetch_add(&word, value, static_cast<int>(order));
  }
  template <class T>
  [[gnu::always_inline]] static T fetch_or(T& word, Same<T> value, Order order) {
    return __atomic_fetch_or(&word, value, static_cast<int>(order));
  }
  template <class T>
  [[gnu::always_inline]] static T fetch_and(T& word, Same<T> value, Order order) {
    return __atomic_fetch_and(&word, value, static_cast<int>(order));
  }
  [[gnu::always_inline]] static void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
#if defined(__x86_64__)
  // Every atomic update is a full fence here already, even a compare-and-swap that fails.
  [[gnu::always_inline]] static void fence_before_update() {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
  }
  // Returns the bit's old value. It takes one step, where fetch_or() compiles to a loop.
  [[gnu::always_inline]] static bool test_and_set_bit(u32& word, u32 bit) {
    bool was_set = false;
    asm volatile("lock btsl %2, %0" : "+m"(word), "=@ccc"(was_set) : "Ir"(bit) : "memory");
    return was_set;
  }
#endif
  [[gnu::always_inline]] static void prefetch_for_write(const void* address) {
    if (address != nullptr) {
#if defined(__x86_64__)
      // Without -mprfchw the builtin fetches the line for reading only.
      asm volatile("prefetchw (%0)" : : "r"(address));
#else
      __builtin_prefetch(address, 1);
#endif
    }
  }

  // Volatile, so that a check of mutual exclusion really reads what another CPU may have written.
  template <class T>
  [[gnu::always_inline]] static T read(const T& data) {
    return *static_cast<const volatile T*>(&data);
  }
  template <class T>
  [[gnu::always_inline]] static void write(T& data, Same<T> value) {
    *static_cast<volatile T*>(&data) = value;
  }
};

[[gnu::always_inline]] inline void cpu_relax() {
#if defined(__x86_64__)
  asm volatile("pause" ::: "memory");
#elif defined(__aarch64__)
  asm volatile("yield" ::: "memory");
#elif defined(__riscv)
  // Zihintpause's PAUSE by its encoding, which is a harmless fence on cores without it.
  asm volatile(".4byte 0x0100000f" ::: "memory");
#else
  asm volatile("" ::: "memory");
#endif
}

// The one work loop. Each unit is a multiplication that needs the last one's result, so the speed
// depends on the clock rate and hardly on the code's placement or a sibling thread.
[[gnu::noinline, gnu::aligned(64)]] inline void work_loop(u64 units) {
  u64 value = 3;
  for (; units != 0; --units) {
    value *= value;
    asm volatile("" : "+r"(value) : : "memory");
  }
}

template <class T>
struct alignas(isolation_bytes) Isolated {
  T value{};
};

// `Machine` supplies now(). Its storage is static: a guest, like a process, is its own arena.
template <class Machine, u32 MaxCpus>
class Hardware : public HardwareAtomics {
 public:
  static constexpr u32 max_cpus = MaxCpus;

  template <class T>
  [[gnu::always_inline]] static T& per_cpu(CpuId cpu) {
    return cpu_storage<T>[number(cpu)].value;
  }
  template <class T>
  [[gnu::always_inline]] static T& per_vm() {
    return vm_storage<T>.value;
  }
  static u64 address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

  static void work(u64 units) { work_loop(units); }
  static void delay(u64 pauses) {
    for (; pauses != 0; --pauses) {
      cpu_relax();
    }
  }

  template <class Word>
  [[gnu::always_inline]] static void poll(Watch<Word>& watched) {
    watched.seen = load(*watched.word, watched.order);
  }

  // The rest of a wait whose first check has failed.
  template <class Done, class... Words>
  [[gnu::always_inline]] static Spun keep_spinning(SpinLimit limit, Done& done,
                                                   Watch<Words>&... watches) {
    u64 spins = 0;
    while ((limit.spins == SpinLimit::unlimited || spins < limit.spins) &&
           (limit.deadline == Ticks::never() || Machine::now() < limit.deadline)) {
      cpu_relax();
      ++spins;
      (poll_if_due(watches), ...);
      if (done(watches.seen...)) {
        return {true, spins};
      }
    }
    return {false, spins};
  }

 private:
  template <class Word>
  [[gnu::always_inline]] static void poll_if_due(Watch<Word>& watched) {
    if (watched.period == 1 || --watched.countdown == 0) {
      watched.countdown = watched.period;
      poll(watched);
    }
  }

  template <class T>
  static inline std::array<Isolated<T>, MaxCpus> cpu_storage{};
  template <class T>
  static inline Isolated<T> vm_storage{};
};

}  // namespace pvlab
