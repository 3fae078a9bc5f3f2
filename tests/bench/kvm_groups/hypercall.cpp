#include "tests/bench/harness/bare_vm.hpp"
#include "tests/bench/harness/configs.hpp"
#include "tests/bench/harness/group.hpp"
#include "tests/bench/harness/pinned.hpp"
#include "vmm/support/host_clock.hpp"

namespace pvlab::bench::hypercall_group {
namespace {

constexpr std::size_t rounds = 31;

// The guest times itself, so neither side's start-up is counted.
double microseconds_in(const std::string& console) {
  return 1e6 * std::stod(console) / static_cast<double>(host_tick_hertz());
}

double through_pvlab(const Config& config) {
  std::string console;
  run_expecting(RunStatus::ok, config,
                {.console = [&](VmId /*vm*/, std::string_view bytes) { console += bytes; }});
  return microseconds_in(console);
}

double through_bare_loop(const Config& config) {
  BareVm vm(config);
  kvm::Vcpu& vcpu = vm.vcpu();
  std::string console;
  for (;;) {
    const u16 port = BareVm::run(vcpu).value_or(PVLAB_PORT_HYPERCALL);
    if (port == PVLAB_PORT_CONSOLE) {
      console += static_cast<char>(vcpu.io_data().front());
    } else if (port != PVLAB_PORT_HYPERCALL) {
      return microseconds_in(console);
    }
  }
}

Comparisons measure() {
  const Config config = image_config("hypercalls", 1);
  const auto bare = [&] { return through_bare_loop(config); };
  const std::vector<Samples> times = interleave<double>(
      rounds,
      {[&] { return through_pvlab(config); }, [&] { return run_pinned(config.cpus, bare); }});
  return {{"hypercall", "us", times[0], "bare port exit", times[1], at_most(1.2)}};
}

const Registration registration("hypercall", "A hypercall against a bare port exit", measure);

}  // namespace
}  // namespace pvlab::bench::hypercall_group
