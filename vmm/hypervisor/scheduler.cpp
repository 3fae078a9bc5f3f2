#include "scheduler.hpp"

#include <algorithm>

namespace pvlab {
namespace {

// KVM's halt polling.
constexpr Nanos first_poll_window = 10us;
constexpr Nanos longest_poll_window = 200us;

}  // namespace

Scheduler::Scheduler(SchedulerSettings settings, Observer& observer)
    : settings_(std::move(settings)),
      observer_(observer),
      random_(settings_.seed),
      vcpus_(settings_.homes.size()),
      pcpus_(settings_.pcpu_nodes.size()) {
  for (Vcpu& vcpu : vcpus_) {
    vcpu.state = VcpuState::runnable;
  }
  start_all(Instant{});
  pokes_.clear();
}

void Scheduler::restart(Instant now) {
  for (const VcpuId id : vcpus_.ids()) {
    set_state(id, VcpuState::runnable, now);
  }
  start_all(now);
  // A saturated FIFO lock keeps its first order for ever, and pCPUs are numbered socket by socket.
  for (std::size_t left = pokes_.size(); left > 1; --left) {
    std::swap(pokes_[left - 1], pokes_[random_.below(left)]);
  }
}

// Queue orders and first slices are random. In step, the pCPUs would gang-schedule each VM.
void Scheduler::start_all(Instant now) {
  for (const VcpuId id : vcpus_.ids()) {
    vcpus_[id] = Vcpu{.state = VcpuState::runnable, .since = now, .pcpu = settings_.homes[id]};
    enqueue(id);
    std::vector<VcpuId>& queue = pcpus_[settings_.homes[id]].queue;
    std::swap(queue.back(), queue[random_.below(queue.size())]);
  }
  for (Pcpu& pcpu : pcpus_) {
    pcpu.floor = 0ns;
    if (!pcpu.queue.empty()) {
      const u64 skipped = random_.below(static_cast<u64>(settings_.slice.count()));
      // Charged for a whole slice, or it would seem to be owed the rest.
      vcpus_[pcpu.queue.front()].virtual_time = Nanos{skipped};
      run_next(pcpu.queue.front(), settings_.slice - Nanos{skipped});
    }
  }
}

void Scheduler::set_slice(Nanos slice, Instant now) {
  settings_.slice = slice;
  for (Vcpu& vcpu : vcpus_) {
    vcpu.virtual_time = pcpus_[vcpu.pcpu].floor;
    vcpu.interrupted_slice.reset();
  }
  for (const PcpuId id : pcpus_.ids()) {
    pcpus_[id].slice_end = std::min(pcpus_[id].slice_end, now + slice);
    poke(id);
  }
}

Dispatch Scheduler::dispatch(PcpuId id, Instant now) {
  Pcpu& pcpu = pcpus_[id];
  pcpu.poked = true;  // it is here already
  charge(pcpu, now);
  expire_timers(id, now);
  if (pcpu.current && pcpu.next) {
    take_off(*pcpu.current, VcpuState::runnable, now);
  } else if (pcpu.current && !pcpu.queue.empty() && now >= pcpu.slice_end) {
    end_slice(id, now);
  }
  if (pcpu.idle()) {
    pull_to_idle(id, now);
  }
  if (!pcpu.current && !pcpu.queue.empty()) {
    pick(pcpu, now);
  }
  pcpu.poked = false;

  Dispatch decision{.vcpu = pcpu.current, .poll_until = pcpu.poll_until};
  // A vCPU with the pCPU to itself gets no timer, and so never exits.
  if (!pcpu.queue.empty()) {
    decision.until = pcpu.slice_end;
    if (const std::optional<PcpuId> idle = idle_pcpu_near(id)) {
      poke(*idle);
    }
  }
  if (!pcpu.timers.empty()) {
    decision.until = std::min(decision.until, pcpu.timers.begin()->first);
  }
  return decision;
}

void Scheduler::halt(VcpuId running, Instant now, Instant until) {
  take_off(running, VcpuState::halted, now);
  set_timer(running, until);
  pcpus_[pcpu_of(running)].poll_until = now + vcpus_[running].poll_window;
}

void Scheduler::wake(VcpuId halted, Instant now) {
  Vcpu& vcpu = vcpus_[halted];
  set_timer(halted, never);
  adapt_poll_window(vcpu, now - vcpu.since);
  set_state(halted, VcpuState::runnable, now);
  // A sleeper keeps at most one slice of credit, or it could hog the pCPU afterwards.
  charge(pcpus_[vcpu.pcpu], now);
  vcpu.virtual_time = std::max(vcpu.virtual_time, pcpus_[vcpu.pcpu].floor - settings_.slice);
  if (!pcpus_[vcpu.pcpu].idle()) {
    move(halted, idle_pcpu_near(vcpu.pcpu).value_or(vcpu.pcpu), now);
  }
  enqueue(halted);

  const Pcpu& pcpu = pcpus_[vcpu.pcpu];
  if (pcpu.current && !pcpu.next && lead(*pcpu.current, halted) > tolerated_lead()) {
    run_next(halted, settings_.slice);
  }
}

void Scheduler::stop(VcpuId running, Instant now) { take_off(running, VcpuState::stopped, now); }

void Scheduler::suspend(VcpuId vcpu, Instant now, Instant until) {
  Pcpu& pcpu = pcpus_[pcpu_of(vcpu)];
  if (state(vcpu) == VcpuState::running) {
    vcpus_[vcpu].interrupted_slice = pcpu.slice_end > now ? pcpu.slice_end - now : settings_.slice;
    take_off(vcpu, VcpuState::suspended, now);
  } else {
    dequeue(vcpu);
    set_state(vcpu, VcpuState::suspended, now);
    poke(pcpu_of(vcpu));
  }
  ++pcpu.suspended;
  set_timer(vcpu, until);
}

bool Scheduler::yield_to(VcpuId running, VcpuId target, Instant now) {
  if (state(target) != VcpuState::runnable) {
    return false;
  }
  const PcpuId here = pcpu_of(running);
  const PcpuId there = pcpu_of(target);
  if (here != there && (!may_move(there, here) || !pcpus_[there].current)) {
    // A fresh slice with each yield would shut out any other vCPU that waits there.
    const Pcpu& theirs = pcpus_[there];
    const bool is_shared = theirs.current && theirs.queue.size() > 1;
    if (const Nanos left = is_shared ? theirs.slice_end - now : settings_.slice; left > 0ns) {
      run_next(target, left);
    }
    pcpus_[here].slice_end = now;
    return true;
  }
  // The two change places. The target gets only the rest of the slice, so that vCPUs which yield
  // to each other cannot shut out a third.
  const Nanos rest = pcpus_[here].queue.empty() ? settings_.slice : pcpus_[here].slice_end - now;
  take_off(running, VcpuState::runnable, now);
  for (const auto& [vcpu, destination] : {std::pair{running, there}, std::pair{target, here}}) {
    dequeue(vcpu);
    move(vcpu, destination, now);
    enqueue(vcpu);
  }
  run_next(target, rest);
  return true;
}

bool Scheduler::yield_fairly_to(VcpuId running, VcpuId target, Instant now) {
  if (state(target) != VcpuState::runnable) {
    return false;
  }
  Pcpu& ours = pcpus_[pcpu_of(running)];
  Pcpu& theirs = pcpus_[pcpu_of(target)];
  charge(ours, now);
  charge(theirs, now);

  // The target's pCPU chooses again, and prefers the target if that is fair enough.
  VcpuId owed = most_deserving(theirs);
  if (theirs.current && lead(*theirs.current, owed) <= 0ns) {
    owed = *theirs.current;
  }
  const VcpuId chosen = lead(target, owed) <= tolerated_lead() ? target : owed;
  if (chosen != theirs.current) {
    run_next(chosen, settings_.slice);
  }

  // The yielder stands back on the same terms, for a vCPU of any VM.
  if (!ours.next && !ours.queue.empty()) {
    if (const VcpuId rival = most_deserving(ours); lead(rival, running) <= tolerated_lead()) {
      run_next(rival, settings_.slice);
    }
  }
  return true;
}

void Scheduler::poke(PcpuId pcpu) {
  if (!std::exchange(pcpus_[pcpu].poked, true)) {
    pokes_.push_back(pcpu);
  }
}

void Scheduler::set_state(VcpuId id, VcpuState state, Instant now) {
  Vcpu& vcpu = vcpus_[id];
  const Interval spent{vcpu.since, std::max(now, vcpu.since)};
  vcpu.since = spent.end;
  observer_.state_changed(id, std::exchange(vcpu.state, state), spent, state);
}

void Scheduler::set_timer(VcpuId id, Instant due) {
  Vcpu& vcpu = vcpus_[id];
  auto& timers = pcpus_[vcpu.pcpu].timers;
  if (vcpu.timer != never) {
    timers.erase({vcpu.timer, id});
  }
  vcpu.timer = due;
  if (due != never) {
    timers.emplace(due, id);
  }
}

void Scheduler::expire_timers(PcpuId id, Instant now) {
  Pcpu& pcpu = pcpus_[id];
  while (!pcpu.timers.empty() && pcpu.timers.begin()->first <= now) {
    const auto [due, vcpu] = *pcpu.timers.begin();
    if (state(vcpu) == VcpuState::halted) {
      wake(vcpu, now);
      continue;
    }
    set_timer(vcpu, never);
    --pcpu.suspended;
    set_state(vcpu, VcpuState::runnable, due);
    // The time was taken from it: it is not owed that back.
    vcpus_[vcpu].virtual_time =
        std::max(vcpus_[vcpu].virtual_time, pcpu.floor - settings_.slice / 2);
    enqueue(vcpu);
    if (const std::optional<Nanos> rest = std::exchange(vcpus_[vcpu].interrupted_slice, {})) {
      run_next(vcpu, *rest);
    }
  }
}

void Scheduler::charge(Pcpu& pcpu, Instant now) {
  if (!pcpu.current || now <= pcpu.charged_until) {
    return;
  }
  Nanos& virtual_time = vcpus_[*pcpu.current].virtual_time;
  virtual_time += now - std::exchange(pcpu.charged_until, now);
  const Nanos least = pcpu.queue.empty()
                          ? virtual_time
                          : std::min(virtual_time, vcpus_[most_deserving(pcpu)].virtual_time);
  pcpu.floor = std::max(pcpu.floor, least);
}

void Scheduler::take_off(VcpuId id, VcpuState state, Instant now) {
  Pcpu& pcpu = pcpus_[pcpu_of(id)];
  charge(pcpu, now);
  pcpu.current.reset();
  pcpu.poll_until = now;
  --running_;
  set_state(id, state, now);
  if (state == VcpuState::runnable) {
    enqueue(id);
  }
}

void Scheduler::enqueue(VcpuId id) {
  Pcpu& pcpu = pcpus_[pcpu_of(id)];
  if (pcpu.queue.empty()) {
    poke(pcpu_of(id));  // it is idle, or has no slice timer
  }
  pcpu.queue.push_back(id);
  ++queued_;
}

void Scheduler::dequeue(VcpuId id) {
  Pcpu& pcpu = pcpus_[pcpu_of(id)];
  std::erase(pcpu.queue, id);
  --queued_;
  if (pcpu.next == id) {
    pcpu.next.reset();
  }
}

// For a vCPU that is in no queue. It keeps its standing relative to its neighbours.
void Scheduler::move(VcpuId id, PcpuId to, Instant now) {
  Vcpu& vcpu = vcpus_[id];
  // A pCPU with a single vCPU never dispatches, so its floor may be seconds out of date.
  charge(pcpus_[to], now);
  vcpu.virtual_time += pcpus_[to].floor - pcpus_[vcpu.pcpu].floor;
  vcpu.pcpu = to;
}

void Scheduler::run_next(VcpuId id, Nanos slice) {
  Pcpu& pcpu = pcpus_[pcpu_of(id)];
  pcpu.next = id;
  pcpu.next_slice = slice;
  poke(pcpu_of(id));
}

void Scheduler::end_slice(PcpuId id, Instant now) {
  Pcpu& pcpu = pcpus_[id];
  push_surplus(id, now);
  const VcpuId rival = most_deserving(pcpu);
  // Timers are always a little late. Without this margin that would earn some a double slice.
  const Nanos margin = settings_.slice / 2;
  if (vcpus_[*pcpu.current].virtual_time + margin < vcpus_[rival].virtual_time) {
    pcpu.slice_end = now + settings_.slice;
    return;
  }
  take_off(*pcpu.current, VcpuState::runnable, now);
  run_next(rival, settings_.slice);
}

void Scheduler::pick(Pcpu& pcpu, Instant now) {
  const VcpuId chosen = pcpu.next ? *pcpu.next : most_deserving(pcpu);
  pcpu.slice_end = now + (pcpu.next ? pcpu.next_slice : settings_.slice);
  dequeue(chosen);
  pcpu.current = chosen;
  pcpu.charged_until = now;
  ++running_;
  set_state(chosen, VcpuState::running, now);
}

void Scheduler::adapt_poll_window(Vcpu& vcpu, Nanos halted_for) const {
  if (!settings_.halt_polling || halted_for > longest_poll_window) {
    vcpu.poll_window = 0ns;
  } else if (halted_for > vcpu.poll_window) {
    vcpu.poll_window = std::clamp(2 * vcpu.poll_window, first_poll_window, longest_poll_window);
  }
}

VcpuId Scheduler::most_deserving(const Pcpu& pcpu) const {
  return *std::min_element(pcpu.queue.begin(), pcpu.queue.end(), [&](VcpuId a, VcpuId b) {
    return vcpus_[a].virtual_time < vcpus_[b].virtual_time;
  });
}

Nanos Scheduler::lead(VcpuId of, VcpuId over) const {
  return vcpus_[of].virtual_time - vcpus_[over].virtual_time;
}

}  // namespace pvlab
