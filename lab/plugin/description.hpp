// A program that prints what a lock declares and what it lacks, each field ending in a zero byte.
#pragma once

#include <cstdio>

#include "guest/runtime/guest_platform.hpp"
#include "guest/runtime/hardware_machine.hpp"
#include "locks/lock.hpp"

namespace pvlab::own {

// No lock runs on it.
struct IdleMachine : guest::HardwareMachine<IdleMachine, PVLAB_MAX_VCPUS> {
  static Ticks now() { return {}; }
  static i64 call(pvlab_call_number /*call*/, u64 /*arg0*/ = 0, u64 /*arg1*/ = 0,
                  u64 /*arg2*/ = 0) {
    return 0;
  }
  static void out(pvlab_port /*port*/, u32 /*value*/) {}
  static u32 in(pvlab_port /*port*/) { return 0; }
};

using TargetPlatform = guest::GuestPlatform<IdleMachine>;
using Exported = void (*)();

inline void print_field(const char* text) { std::printf("%s%c", text == nullptr ? "" : text, 0); }
inline void print_field(u64 number) { std::printf("%llu%c", 0ULL + number, 0); }

template <class... Fields>
void print(Fields... fields) {
  (print_field(fields), ...);
}

inline void expect(bool is_there, const char* what) {
  if (!is_there) {
    print("missing", what);
  }
}

template <class L>
concept HasInfo = requires {
  typename std::bool_constant<(LockInfo(L::info), true)>;
};

template <class L>
void expect_members() {
  expect(HasInfo<L>, R"(public: static constexpr pvlab::LockInfo info{"name", "summary"};)");
  expect(std::default_initializable<L>, "public: a constructor without arguments");
  expect(
      requires(L & lock) { lock.lock(); }, "public: void lock();");
  expect(
      requires(L & lock) {
        { lock.try_lock() } -> std::same_as<bool>;
      },
      "public: bool try_lock();");
  expect(
      requires(L & lock) { lock.unlock(); }, "public: void unlock();");

  // Half of an optional part would be left out in silence.
  constexpr bool shares = requires(L & lock) { lock.lock_shared(); };
  constexpr bool unshares = requires(L & lock) { lock.unlock_shared(); };
  if (shares || unshares) {
    expect(shares, "public: void lock_shared();");
    expect(
        requires(L & lock) {
          { lock.try_lock_shared() } -> std::same_as<bool>;
        },
        "public: bool try_lock_shared();");
    expect(unshares, "public: void unlock_shared();");
  }
  if (requires(L & lock) { lock.boot(); }) {
    expect(
        requires { static_cast<void (*)()>(&L::boot); }, "public: static void boot();");
  }
  if (requires { typename L::Settings; }) {
    expect(Tunable<L>, "in Settings: static constexpr auto parameters();");
  }
}

template <class L>
void describe() {
  expect_members<L>();
  if constexpr (HasInfo<L>) {
    print("info", L::info.name, L::info.summary, static_cast<u64>(L::info.head));
  }
  if constexpr (Tunable<L>) {
    static_assert(L::Settings::parameters().size() <= max_parameters, "too many parameters");
    const typename L::Settings defaults{};
    for (const auto& [member, info] : L::Settings::parameters()) {
      print("parameter", info.name, static_cast<u64>(info.kind), info.min, info.max, info.choices,
            info.help, defaults.*member);
    }
  }
}

template <class L>
constexpr Exported export_lock() {
  return &describe<L>;
}

}  // namespace pvlab::own

extern "C" const pvlab::own::Exported pvlab_own_lock;

int main() {
  pvlab::own::print("");
  pvlab_own_lock();
}

#define PVLAB_DESCRIBING
