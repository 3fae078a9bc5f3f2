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

// Speed-ups are against the row called `reference`, or if that is empty, against the first of each
// scenario that has a rank.
std::string render_mail(const Report& report, std::string_view reference);

// What closes a mail: the version, and the command that wrote it. That of `saved` results repeats
// no measurement, so the first run's follows.
enum class ResultsAre : bool { live, saved };
std::string mail_signature(const Report& report, std::string_view command, ResultsAre results);

}  // namespace pvlab
