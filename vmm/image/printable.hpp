#pragma once

#include <string>
#include <string_view>

namespace pvlab {

// Keeps ASCII and UTF-8 text. Writes as \xNN whatever a terminal might obey, and stray bytes.
std::string printable(std::string_view untrusted);

}  // namespace pvlab
