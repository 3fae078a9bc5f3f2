// Plain text that fits a message to a kernel mailing list.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "report.hpp"

namespace pvlab {

inline constexpr std::size_t mail_width = 72;

std::string mail_paragraph(std::string_view text);
std::array<Cell, 2> mean_and_deviation(const std::optional<Sample>& rate);

// Speed-ups are against the row called `reference`, or if that is empty, each scenario's first.
std::string render_mail(const Report& report, std::string_view reference);

}  // namespace pvlab
