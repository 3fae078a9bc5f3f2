#include "guests.hpp"

#include "lab/engines/own_lock/own_lock.hpp"
#include "lab/experiment/measure/setup.hpp"
#include "lab/experiment/work_rate.hpp"
#include "lab/system/guest_images.hpp"

namespace pvlab::kvm {

const ElfImage& built_in_guest() {
  static const ElfImage image =
      ElfImage::from_bytes(experiment_guest_image(), "the built-in guest");
  return image;
}

ElfImage image_of(const Config& config, VmId vm) {
  if (!config.image) {
    const VmProgram& program = config.programs[vm];
    const auto& own = program.lock.own;
    return own ? ElfImage::from_bytes(own->build(OwnLock::Target::guest, program.workload.name),
                                      own->path())
               : built_in_guest();
  }
  return config.image->embedded.empty()
             ? ElfImage::from_file(config.image->path)
             : ElfImage::from_bytes(config.image->embedded, config.image->path);
}

BootImage boot_image(const Config& config, ElfImage image) {
  if (config.image) {
    return {.image = std::move(image), .arguments = config.image->arguments};
  }
  return {.image = std::move(image),
          .reserved_bytes = experiment_layout(config).bytes(),
          .may_add_ram = true};
}

ExperimentMemory brief_guest(const Config& config, VmId id, const Vm& vm, const RamLayout& layout) {
  return place_experiment(vm.memory().bytes(layout.reserved, experiment_layout(config).bytes()),
                          config, id, host_work_per_ms());
}

}  // namespace pvlab::kvm
