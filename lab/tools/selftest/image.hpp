#pragma once

#include <cstddef>
#include <span>

namespace pvlab::selftest {

// guest/selftest/, built. Empty where there is no KVM engine.
std::span<const std::byte> guest_image();

}  // namespace pvlab::selftest
