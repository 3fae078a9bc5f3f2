// Unbuffered writing, so that every failure is seen and both streams keep their order.
#pragma once

#include <string_view>

#include "lab/text/layout.hpp"

namespace pvlab {

// Of an errno, with its remedy.
bool is_out_of_room(int error);
inline constexpr const char* make_room = "Make room, or write elsewhere.";

// Throws HostError, which calls the file `name`.
void write_all(int descriptor, std::string_view text, std::string_view name);
// To standard output. Throws HostError.
void write_result(std::string_view text);

// To standard error, where a failure has nowhere to be reported. Errors and warnings get a prefix
// and a newline, and lose any control characters.
void write_notice(std::string_view text);
void write_error(std::string_view message);
void write_warning(std::string_view message);

// A terminal that understands escape sequences.
bool is_capable_terminal(int descriptor);
Colour colour_for(int descriptor);

// If one was closed, the next file opened would take its number and be written to in its place.
void reserve_standard_streams();

}  // namespace pvlab
