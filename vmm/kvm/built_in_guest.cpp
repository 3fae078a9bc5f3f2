#include "boot.hpp"
#include "vmm/image/embedded.hpp"

PVLAB_EMBED_IMAGE(experiment_image)

namespace pvlab::kvm {

const ElfImage& built_in_guest() {
  static const ElfImage image = ElfImage::from_bytes(experiment_image(), "the built-in guest");
  return image;
}

}  // namespace pvlab::kvm
