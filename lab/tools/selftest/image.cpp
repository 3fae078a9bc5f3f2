#include "image.hpp"

#if PVLAB_HAS_KVM
#include "lab/system/embedded_image.hpp"

PVLAB_EMBED_IMAGE(selftest_image)

std::span<const std::byte> pvlab::selftest::guest_image() { return selftest_image(); }
#else
std::span<const std::byte> pvlab::selftest::guest_image() { return {}; }
#endif
