// Figures rounded for a reader. Only zero is shown as zero, and only the whole as 100%.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "vmm/support/time.hpp"

namespace pvlab {

inline constexpr const char* no_figure = "-";

std::string show_rate(double per_second);  // 393, 41.2k, 1.25M
std::string show_time(Nanos time);         // 45ns, 1.2us, 310ms
std::string show_share(double share);      // 0%, <1%, 42%, >99%, 100%
// In percent without the sign, with two digits even if it is small: 95, 4.2, 0.031.
std::string show_percentage(double share);
std::string show_ratio(double ratio);                   // 128, 1.25, 0.87, 0.0031
std::string counted(u64 count, std::string_view noun);  // 1 vCPU, 2 vCPUs

template <class T, class Show>
std::string show_if(const std::optional<T>& figure, Show show) {
  return figure ? show(*figure) : no_figure;
}

}  // namespace pvlab
