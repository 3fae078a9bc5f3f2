#include "lab/engines/own_lock/own_lock.hpp"
#include "lab/system/embedded_image.hpp"
#include "vmm/kvm/boot.hpp"

PVLAB_EMBED_IMAGE(experiment_image)

namespace pvlab::kvm {

const ElfImage& built_in_guest() {
  static const ElfImage image = ElfImage::from_bytes(experiment_image(), "the built-in guest");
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

}  // namespace pvlab::kvm
