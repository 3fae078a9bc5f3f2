// The programs of guest/, as ELF files inside pvlab. They are empty where there is no KVM engine.
#pragma once

#include <cstddef>
#include <span>

namespace pvlab {

std::span<const std::byte> experiment_guest_image();
std::span<const std::byte> selftest_guest_image();
std::span<const std::byte> host_abi_guest_image();
std::span<const std::byte> calibration_guest_image();

}  // namespace pvlab
