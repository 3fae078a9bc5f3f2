#include "processor_costs.hpp"

#include <random>

#include "locks/hardware.hpp"

namespace pvlab::calibration {
namespace {

using Memory = HardwareAtomics;

// A core can take an atomic's result from its shared copy, and start on the next line before it
// owns this one.
void stop_running_ahead() {
#if defined(__x86_64__)
  asm volatile("lfence" ::: "memory");
#elif defined(__aarch64__)
  asm volatile("dsb ish; isb" ::: "memory");
#else
  Memory::fence();
#endif
}

template <class Step>
Duration time_each(u32 count, Step step) {
  return time_taken([&] {
           for (u32 i = 0; i < count; ++i) {
             step();
           }
         }) /
         count;
}

// A ring of lines. Each access yields the next one's address, so no two overlap.
class Chain {
 public:
  Chain() : links_(length * links_per_page) {
    // One line in each page, in no order, defeats the prefetchers. Their offsets differ, or they
    // would evict each other from one set of the cache.
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
    std::array<u64, length> order{};
    for (u64 page = 0; page < length; ++page) {
      order[page] = page * links_per_page + page * 13 % links_per_page;
    }
    std::shuffle(order.begin(), order.end(), random);
    for (u64 i = 0; i < length; ++i) {
      links_[order[i]].value = order[(i + 1) % length];
    }
  }

  Duration read_each() {
    return walk([](u64& link) { return Memory::read(link); });
  }
  Duration update_each() {
    // Hidden from the compiler, which could turn an addition of zero into a load.
    u64 zero = 0;
    asm("" : "+r"(zero));
    return walk([=](u64& link) {
      const u64 next = Memory::fetch_add(link, zero, Order::seq_cst);
      stop_running_ahead();
      return next;
    });
  }

 private:
  static constexpr u32 length = 48;  // within the first-level TLB
  static constexpr u64 links_per_page = 4096 / isolation_bytes;

  template <class Access>
  Duration walk(Access access) {
    Isolated<u64>* links = links_.data();
    u64 at = 0;
    return time_each(length, [&] { at = access(links[at].value); });
  }

  std::vector<Isolated<u64>> links_;
};

}  // namespace

InstructionTimes time_instructions(HostCpu cpu) {
  constexpr u32 count = 1000;
  Timings hits;
  Timings pauses;
  Timings atomics;
  Timings clock_reads;
  Team::run({cpu}, [&](Team& team, std::size_t /*member*/) {
    void* itself = static_cast<void*>(&itself);
    void* at = itself;
    u64 word = 0;
    while (team.another_round()) {
      hits.push_back(time_each(8 * count, [&] { at = Memory::read(*static_cast<void**>(at)); }));
      pauses.push_back(time_each(count, [] { cpu_relax(); }));
      atomics.push_back(time_each(count, [&] { Memory::exchange(word, 1, Order::seq_cst); }));
      clock_reads.push_back(time_each(count, [] { host_ticks(); }));
    }
  });
  return {median(hits), median(pauses), median(atomics), median(clock_reads)};
}

// Each walk is repeated with the lines at hand, and the difference is what moving them took.
LineTimes time_lines(const CpuGroup& pair) {
  Chain chain;
  Timings transfers;
  Timings read_backs;
  Timings invalidations;
  Team::run(pair, [&](Team& team, std::size_t member) {
    const auto extra = [&](Duration (Chain::*walk)()) {
      const Duration first = (chain.*walk)();
      return first - (chain.*walk)();
    };
    if (member == 0) {
      chain.update_each();
    }
    while (team.another_round()) {
      if (member == 1) {
        transfers.push_back(extra(&Chain::read_each));
      }
      team.meet();
      if (member == 0) {
        // After this both cores have the lines, even if the other's loads had taken them away.
        read_backs.push_back(extra(&Chain::read_each));
        invalidations.push_back(extra(&Chain::update_each));
      }
    }
  });
  return {median(transfers), median(invalidations), median(read_backs)};
}

Duration time_shared_read(const CpuGroup& cores) {
  Isolated<u64> word;
  std::vector<Isolated<Ticks>> seen_at(cores.size());
  Timings gaps;
  Team::run(cores, [&](Team& team, std::size_t member) {
    for (u64 round = 1; team.another_round(); ++round) {
      if (member == 0) {
        work_loop(5000);  // until every reader spins
        Memory::store(word.value, round, Order::release);
      } else {
        // No PAUSE, which is longer than the gaps that are to be told.
        while (Memory::load(word.value, Order::acquire) != round) {
        }
        seen_at[member].value = host_ticks();
      }
      team.meet();
      if (member == 0) {
        std::vector<Ticks> arrivals;
        for (std::size_t reader = 1; reader < cores.size(); ++reader) {
          arrivals.push_back(seen_at[reader].value);
        }
        std::sort(arrivals.begin(), arrivals.end());
        gaps.push_back(length_of(arrivals.back() - arrivals[1]) / (arrivals.size() - 2));
      }
    }
  });
  return median(gaps);
}

double smt_slowdown(const CpuGroup& siblings) {
  const auto time_work = [](const CpuGroup& cpus) {
    Timings timings;
    Team::run(cpus, [&](Team& team, std::size_t member) {
      while (team.another_round()) {
        const Duration taken = time_taken([] { work_loop(50'000); });
        if (member == 0) {
          timings.push_back(taken);
        }
      }
    });
    return median(timings);
  };
  return time_work(siblings) / time_work({siblings.front()});
}

}  // namespace pvlab::calibration
