// A hypervisor on a fake engine, with the test playing the guests.
#pragma once

#include <gtest/gtest.h>

#include "lab/experiment/instruments/instruments.hpp"
#include "tests/vmm/hypervisor/fake_engine.hpp"

namespace pvlab::test {

struct FakeSettings : HypervisorSettings, InstrumentSettings {};

inline FakeSettings one_vm(u32 vcpus, u32 pcpus) {
  return {{.shape = {1, vcpus}, .scheduler = spread(vcpus, pcpus)}, {.duration = 100ms}};
}

class FakeVms {
 public:
  static constexpr u64 ram_bytes = 4096;
  static constexpr TickScale scale{};

  // The built-in guest's vCPUs are taken through the starting barrier at time 0.
  enum class Guest : u8 { image, built_in };

  explicit FakeVms(const FakeSettings& settings, Guest guest = Guest::image,
                   bool scheduler_beneath = false)
      : layout_(settings.shape.vcpus_per_vm, 0),
        memories_(settings.shape.vms),
        mechanism_(scheduler_beneath),
        hypervisor(settings, rams(), mechanism_),
        instruments(hypervisor, settings, scale, experiments(guest)),
        engine(hypervisor, settings.scheduler.pcpu_nodes.size()) {
    for (u32 left = settings.shape.total_vcpus(); guest == Guest::built_in && left > 0; --left) {
      write_probe(any_running(), probe_ready);
    }
  }

  i64 call(VcpuId vcpu, u64 call_number, u64 argument = 0) {
    engine.run_until_running(vcpu);
    i64 result = 0;
    engine.exit(vcpu,
                [&] { result = hypervisor.call(vcpu, call_number, {argument}, engine.now()); });
    return result;
  }

  // The record in the vCPU's own line of RAM.
  pvlab_steal_record& enable_steal_time(VcpuId vcpu) {
    const u64 address = number(vcpu) * sizeof(pvlab_steal_record);
    call(vcpu, PVLAB_CALL_STEAL_TIME, address + 1);
    return *ram_of(memory_of(vcpu)).object<pvlab_steal_record>(GuestAddress{address});
  }

  void set_activity(VcpuId vcpu, Activity activity, Context context = Context::task) {
    layout_.track(memory_of(vcpu).block, shape().cpu_of(vcpu), context).activity = activity;
  }

  // As the guest does: true if a preemption was armed there and the vCPU has claimed it.
  bool pass(VcpuId vcpu, ProbePoint point) {
    u64& armed_from = memory_of(vcpu).block.armed_from.at(static_cast<u32>(point));
    if (scale.reading_at(engine.now()).count < armed_from) {
      return false;
    }
    armed_from = Ticks::never().count;
    write_probe(vcpu, static_cast<u32>(point));
    return true;
  }

  ExperimentMemory experiment(VmId vm) { return {memories_.at(number(vm)).block, layout_}; }

  Recording finish() {
    engine.run_for(hypervisor.window().end - engine.now());
    return instruments.finish();
  }

  [[nodiscard]] const TimeSplit& times(u32 vcpu) const {
    return hypervisor.account(VcpuId{vcpu}).times;
  }

 private:
  struct Memory {
    ExperimentBlock block;
    std::array<Track, 8 * context_count> tracks{};
    alignas(cache_line_bytes) std::array<std::byte, ram_bytes> ram{};
  };

  class FakeMechanism : public Mechanism {
   public:
    explicit FakeMechanism(bool beneath) : beneath_(beneath) {}
    [[nodiscard]] bool schedules_beneath() const override { return beneath_; }

   private:
    bool beneath_;
  };

  static GuestMemory ram_of(Memory& memory) { return GuestMemory(memory.ram); }
  [[nodiscard]] VmShape shape() const { return hypervisor.settings().shape; }
  Memory& memory_of(VcpuId vcpu) { return memories_.at(number(shape().vm_of(vcpu))); }

  IdVector<VmId, GuestMemory> rams() {
    IdVector<VmId, GuestMemory> all;
    for (Memory& memory : memories_) {
      all.push_back(ram_of(memory));
    }
    return all;
  }

  IdVector<VmId, ExperimentMemory> experiments(Guest guest) {
    IdVector<VmId, ExperimentMemory> all;
    for (const VmId vm : IdRange<VmId>(guest == Guest::built_in ? memories_.size() : 0)) {
      all.push_back(experiment(vm));
    }
    return all;
  }

  [[nodiscard]] VcpuId any_running() const {
    std::optional<VcpuId> found;
    for (const Dispatch& decision : engine.decisions()) {
      found = found ? found : decision.vcpu;
    }
    return found.value();
  }

  void write_probe(VcpuId vcpu, u32 code) {
    engine.exit(vcpu, [&] {
      EXPECT_TRUE(hypervisor.write_port(vcpu, PVLAB_PORT_PROBE, code, engine.now()));
    });
  }

  ExperimentLayout layout_;
  std::vector<Memory> memories_;
  FakeMechanism mechanism_;

 public:
  Hypervisor hypervisor;
  Instruments instruments;
  FakeEngine<Hypervisor> engine;
};

}  // namespace pvlab::test
