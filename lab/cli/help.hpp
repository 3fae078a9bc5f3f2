// The text of --help. Bash completion and the man page are made from it.
#pragma once

#include "command.hpp"

namespace pvlab {

std::string overview(std::span<const Command> commands);
std::string help_for(const Command& command);

}  // namespace pvlab
