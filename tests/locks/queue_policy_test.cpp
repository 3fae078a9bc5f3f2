// QueuePolicy refuses a policy with a misspelt hook. All of this is checked at compile time.
#include "locks/cna.hpp"
#include "locks/native_platform.hpp"
#include "locks/pv_qspinlock.hpp"
#include "locks/virt_spinlock.hpp"

namespace pvlab::queued {
namespace {

using P = NativePlatform;
using Plain = PlainPolicy<P>;

// Keeps every hook but prepare().
struct AllButPrepare : private Plain {
  using Node = PlainNode;
  using Settings = PlainSettings;
  using Plain::boot, Plain::lock_without_queue, Plain::count_queueing, Plain::try_before_queueing,
      Plain::is_open_to_arrivals, Plain::exchange_tail, Plain::wait_until_head, Plain::wait_as_head,
      Plain::try_leave_empty_queue, Plain::make_head, Plain::unlock;
};

struct Correct : AllButPrepare {
  static void prepare(Node& /*node*/, u32 /*tail*/) {}
};
struct Misspelt : AllButPrepare {
  static void prepair(Node& /*node*/, u32 /*tail*/) {}
};
struct WrongParameters : AllButPrepare {
  static void prepare(Node& /*node*/) {}
};

static_assert(QueuePolicy<Correct>);
static_assert(!QueuePolicy<Misspelt>);
static_assert(!QueuePolicy<WrongParameters>);

template <class Policy>
concept MakesALock = requires {
  typename QueuedLock<P, Policy>;
};

static_assert(MakesALock<Correct>);
static_assert(!MakesALock<Misspelt>);

// A public base would supply the default in place of a misspelt hook, so no built-in lock has one.
template <class Policy>
concept HidesDefaults =
    !std::derived_from<Policy, PlainPolicy<P, typename Policy::Node, typename Policy::Settings>>;

static_assert(HidesDefaults<PvPolicy<P>>);
static_assert(HidesDefaults<CnaPolicy<P>>);
static_assert(HidesDefaults<VirtPolicy<P>>);

// Users' copies of earlier headers do have one, and must keep compiling.
struct WithPublicBase : Plain {
  static void count_queueing() {}
};
static_assert(QueuePolicy<WithPublicBase>);

}  // namespace
}  // namespace pvlab::queued
