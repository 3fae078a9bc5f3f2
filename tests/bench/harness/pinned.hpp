#pragma once

#include <future>

#include "vmm/support/host_cpus.hpp"

namespace pvlab::bench {

// Calls `body` on a new thread that is bound to `cpus`, as pvlab's pCPUs are.
template <class Body>
auto run_pinned(const std::vector<HostCpu>& cpus, Body body) {
  const auto pinned_body = [&] {
    run_only_on(cpus);
    return body();
  };
  return std::async(std::launch::async, pinned_body).get();
}

}  // namespace pvlab::bench
