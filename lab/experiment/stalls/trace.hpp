// A run's timeline, as --trace writes it.
#pragma once

#include "lab/experiment/instruments/history.hpp"

namespace pvlab {

struct Trace {
  // Acquisitions that followed each other on one track, and of which only the number is known.
  struct Omission {
    Interval time;
    VcpuId vcpu{};
    Context context = Context::task;
    u64 acquisitions = 0;
  };

  // Left out for lack of room.
  struct Dropped {
    u64 spells = 0;
    u64 signals = 0;
    u64 acquisitions = 0;  // those of `omissions`
  };

  Interval window;
  // Spells and uses are by vCPU and then by time, and may reach beyond the window.
  History history;
  std::vector<Omission> omissions;
  Dropped dropped;
};

}  // namespace pvlab
