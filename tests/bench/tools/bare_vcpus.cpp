// KVM's own share of a run: creates COUNT vCPUs, runs each until it is done, and closes them.
#include <cstdio>

#include "tests/bench/harness/bare_vm.hpp"

int main(int argc, char** argv) {
  using namespace pvlab;
  if (argc != 3) {
    std::fputs("usage: bare_vcpus IMAGE COUNT\n", stderr);
    return 2;
  }
  Config config{{.shape = {1, static_cast<u32>(std::stoul(argv[2]))}}};
  config.image = UserImage{argv[1]};
  bench::BareVm vm(config);
  for (const CpuId cpu : IdRange<CpuId>(config.shape.vcpus_per_vm)) {
    if (bench::BareVm::run(vm.vcpu(cpu)) != PVLAB_PORT_VCPU_DONE) {
      return 1;
    }
  }
  return 0;
}
