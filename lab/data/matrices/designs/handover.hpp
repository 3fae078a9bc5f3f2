// A lock that is handed to a chosen waiter, by a grant that can be revoked.
//
//   bits 16-31  heir: the waiter that gets the lock next, as CPU + 1, or 0
//   bits  0-15  owner
//
// The grant. An unlock stores zero to the owner. With an heir in the word that is a grant: nobody
// may steal, and no atomic changes the word. The heir takes it up with an atomic on its own latch,
// a line that is already in its cache, and rewrites the word with a plain store that it need not
// wait for. So a handover moves the word's line twice, and not three times as a load followed by a
// compare-and-swap does.
//
// Revocation. Whoever reads the latch open, then finds the grant, and then closes the latch from
// the value read, owns the lock; it rewrites the word and opens the latch with a new count. Any CPU
// may do that, and does so if the heir is preempted or has left the grant for `grace`. Exclusion of
// heir and revokers rests on the latch alone. While the lock is held, a preempted heir is replaced
// in the word itself.
//
// The choice. Other waiters set a bit in a hashed table and spin on bells of their own. The heir
// picks the next running CPU after its own while it waits, so turns go round the CPUs, and stay on
// a node if its CPUs are numbered together. Each waiter looks at the word now and then, in case
// the heir has stopped.
//
// A CPU has one latch for all locks. An owner that is frozen in the two stores for which a latch is
// closed also holds up a grant of another lock to the same heir.
#pragma once

#include <bit>

#include "common.hpp"

namespace pvlab::designs {
namespace handover {

struct Settings : CommonSettings {
  u64 look_period_ns = 10'000;

  static constexpr auto parameters() {
    return join(std::array{Parameter<Settings>::time(
                    "look-period", &Settings::look_period_ns, 1, second_ns,
                    "between a waiter's looks at the word, for each waiter")},
                CommonSettings::parameters<Settings>());
  }
};

inline constexpr u32 heir_shift = 16;

constexpr u32 heir_of(u32 word) { return word >> heir_shift; }
constexpr u32 word_of(u32 owner, u32 heir) { return owner | heir << heir_shift; }
constexpr bool is_grant(u32 word) { return is_free(word) && word != 0; }

// A latch counts its closings, above the id of the CPU that has it closed.
inline constexpr u64 one_closing = u64{owner_mask} + 1;
constexpr bool is_open(u64 latch) { return (latch & owner_mask) == 0; }

// The CPUs that wait for one lock, other than its heir. It only advises: a grant to a CPU that
// does not wait is revoked like any other.
template <Platform P>
class Roll {
 public:
  explicit Roll(const void* lock)
      : lock_(P::address_of(lock)), row_(P::template per_vm<Table>().row[row_of<P>(lock, rows)]) {}

  // True if others had joined. Seq_cst pairs with next_running(): either a chooser finds the bit,
  // or this CPU's next look finds the word without that chooser as heir.
  bool join() {
    if (P::load(wanted_by(P::cpu()), Order::relaxed) != lock_) {
      P::store(wanted_by(P::cpu()), lock_, Order::relaxed);
    }
    return P::fetch_or(own_bits(), own_bit(), Order::seq_cst) != 0;
  }
  void leave() { P::fetch_and(own_bits(), ~own_bit(), Order::relaxed); }

  [[nodiscard]] u32 length() const {
    u32 waiters = 0;
    for (u32 index = 0; index < words_in_use(); ++index) {
      for (u64 bits = P::load(row_.bits[index], Order::relaxed); bits != 0; bits &= bits - 1) {
        ++waiters;
      }
    }
    return waiters;
  }

  // The id of the first running waiter after this CPU, or 0.
  [[nodiscard]] u32 next_running() const {
    const u64 above = ~u64{1} << number(P::cpu()) % word_bits;
    for (u32 step = 0; step <= words_in_use(); ++step) {
      const u32 index = (number(P::cpu()) / word_bits + step) % words_in_use();
      u64 bits = P::load(row_.bits[index], Order::seq_cst);
      bits &= step == 0 ? above : step == words_in_use() ? ~above : ~u64{0};
      for (; bits != 0; bits &= bits - 1) {
        const CpuId cpu{index * word_bits + static_cast<u32>(std::countr_zero(bits))};
        if (cpu != P::cpu() && P::load(wanted_by(cpu), Order::relaxed) == lock_ &&
            !P::is_preempted(cpu)) {
          return id_of(cpu);
        }
      }
    }
    return 0;
  }

 private:
  static constexpr u32 word_bits = 64;
  static constexpr u32 rows = 256;

  struct alignas(isolation_bytes) Row {
    std::array<u64, (P::max_cpus + word_bits - 1) / word_bits> bits;
  };
  struct Table {
    std::array<Row, rows> row;
  };
  // Tells apart the waiters of locks that share a row.
  struct Wanted {
    u64 lock;
  };

  static u64& wanted_by(CpuId cpu) { return P::template per_cpu<Wanted>(cpu).lock; }
  static u32 words_in_use() { return (P::cpu_count() + word_bits - 1) / word_bits; }
  static u64 own_bit() { return u64{1} << number(P::cpu()) % word_bits; }
  u64& own_bits() { return row_.bits[number(P::cpu()) / word_bits]; }

  u64 lock_;
  Row& row_;
};

template <Platform P>
class Waiter {
 public:
  Waiter(u32& word, u32 found) : word_(word), found_(found), roll_(&word) {}

  void take_lock() {
    Role role = step_in(/*may_expire=*/false);
    if (role != Role::enrolled) {
      Sleep::note_only_waiter();
    } else if (Sleep::sleep_if_surplus(&word_, found_)) {
      found_ = P::load(word_, Order::relaxed);
      role = step_in(/*may_expire=*/false);
    }
    while (role != Role::owner) {
      role = role == Role::heir ? wait_as_heir() : wait_enrolled();
    }
    // A handler has used the bell and the bit of any wait that it interrupted, which must rejoin.
    if (P::in_interrupt()) {
      ring(self());
    }
  }

  bool try_revoke() {
    return is_grant(found_) && Wait::outlasts_grace(word_, found_) && revoke(/*may_wait=*/false);
  }

 private:
  using Wait = Waits<P, Settings>;
  using Sleep = Surplus<P, Settings>;
  enum class Role : u8 { owner, heir, enrolled };

  struct Latch {
    u64 state;
  };
  struct Bell {
    u8 has_rung;
  };

  static u32 self() { return id_of(P::cpu()); }
  static u64& latch_of(u32 id) { return P::template per_cpu<Latch>(cpu_with(id)).state; }
  static u8& bell_of(u32 id) { return P::template per_cpu<Bell>(cpu_with(id)).has_rung; }
  static void ring(u32 id) { P::store(bell_of(id), 1, Order::relaxed); }

  [[nodiscard]] bool has_running_heir() const {
    return heir_of(found_) != 0 && !P::is_preempted(cpu_with(heir_of(found_)));
  }

  // Takes the lock or the heir's place, unless a running heir has it.
  Role step_in(bool may_expire) {
    for (;;) {
      if (heir_of(found_) == self()) {
        return Role::heir;
      }
      if (has_running_heir() && !may_expire) {
        return Role::enrolled;
      }
      may_expire = false;
      if (is_grant(found_)) {
        if (revoke(/*may_wait=*/true)) {
          return Role::owner;
        }
        continue;
      }
      if (found_ != 0) {
        if (P::compare_exchange(word_, found_, word_of(found_ & owner_mask, self()),
                                Order::seq_cst)) {
          found_ = word_of(found_ & owner_mask, self());
        }
      } else if (P::compare_exchange(word_, found_, self(), Order::seq_cst)) {
        name_late_heir();
        return Role::owner;
      }
    }
  }

  Role wait_enrolled() {
    bool has_expired = false;
    bool is_needed = !roll_.join() && look(has_expired);
    bool is_called = false;
    while (!is_needed && !is_called) {
      // The more waiters, the rarer each one's looks, which keeps their traffic on the word level.
      const Ticks look_at = Wait::in(Wait::settings().look_period_ns * (roll_.length() + 1));
      is_called = P::spin_until(SpinLimit{.deadline = look_at}, is_set,
                                watch(bell_of(self()), Order::acquire))
                      .met;
      is_needed = !is_called && look(has_expired);
    }
    roll_.leave();
    P::store(bell_of(self()), 0, Order::relaxed);
    return is_called ? Role::heir : step_in(has_expired);
  }

  // True if this CPU is the heir or should become it. A grant is watched until it is taken up,
  // because its heir may have chosen before this CPU joined.
  bool look(bool& has_expired) {
    found_ = P::load(word_, Order::seq_cst);
    while (heir_of(found_) != self() && has_running_heir()) {
      if (!is_grant(found_)) {
        return false;
      }
      if (Wait::outlasts_grace(word_, found_)) {
        has_expired = true;
        break;
      }
    }
    return true;
  }

  Role wait_as_heir() {
    P::mark_head();
    for (;;) {
      const u32 next = roll_.next_running();
      u64 latch = P::load(latch_of(self()), Order::acquire);
      found_ = P::load(word_, Order::acquire);
      if (heir_of(found_) == self() && !is_free(found_) &&
          Wait::watch_owner(word_, found_, Ticks::never())) {
        continue;  // `next` was chosen too long ago
      }
      if (heir_of(found_) != self()) {
        return step_in(/*may_expire=*/false);
      }
      if (is_free(found_)) {
        if (close_latch(self(), latch, next != 0 ? next : roll_.next_running())) {
          return Role::owner;
        }
        await_open_latch(self(), latch);
      }
    }
  }

  // For the grant in `found_`, which is read afresh on failure.
  bool revoke(bool may_wait) {
    const u32 grant = found_;
    u64 latch = P::load(latch_of(heir_of(grant)), Order::acquire);
    found_ = P::load(word_, Order::acquire);
    if (found_ != grant) {
      return false;
    }
    if (close_latch(heir_of(grant), latch, roll_.next_running())) {
      P::count(Event::steady_head_replaced);
      return true;
    }
    if (may_wait) {
      await_open_latch(heir_of(grant), latch);
    }
    found_ = P::load(word_, Order::relaxed);
    return false;
  }

  // `latch` must have been read before the grant was. True with the lock.
  bool close_latch(u32 heir, u64& latch, u32 next) {
    // A handler that needed this latch while it is closed would wait for ever.
    const bool was_masked = P::mask_interrupts();
    const bool has_won = is_open(latch) &&
                         P::compare_exchange(latch_of(heir), latch, latch | self(), Order::acquire);
    if (has_won) {
      P::store(word_, word_of(self(), next), Order::relaxed);
      P::store(latch_of(heir), latch + one_closing, Order::release);
    }
    P::restore_interrupts(was_masked);
    if (has_won && next != 0) {
      ring(next);
    }
    return has_won;
  }

  // Whoever closed it owns a lock that does not name it yet, and may need this CPU to go on.
  static void await_open_latch(u32 heir, u64 latch) {
    if (!is_open(latch)) {
      Wait::watch_owner(latch_of(heir), latch, Ticks::never());
    }
  }

  // For an owner that has named no heir. Somebody may have joined and still have seen the old one.
  void name_late_heir() {
    const u32 next = roll_.next_running();
    found_ = self();
    if (next != 0 && P::compare_exchange(word_, found_, word_of(self(), next), Order::relaxed)) {
      ring(next);
    }
  }

  u32& word_;
  u32 found_;  // the word as last seen
  Roll<P> roll_;
};

}  // namespace handover

template <Platform P>
class Handover : public OwnedWord<P, handover::Waiter<P>> {
 public:
  static constexpr LockInfo info{"handover", "unlock grants the lock to an heir, revocably",
                                 QueueHead::always};
  using Settings = handover::Settings;

  // Waits out a grant, or a stopped heir would shut out a caller who only ever tries.
  bool try_lock() {
    u32 found = 0;
    return this->try_unwanted(found) || this->waiter(found).try_revoke();
  }
};

}  // namespace pvlab::designs
