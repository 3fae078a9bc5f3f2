#pragma once

namespace pvlab {

// From here on Ctrl-C and SIGTERM only set the flag, and wake any call that this thread sleeps in.
void catch_interruptions();
bool was_interrupted();

}  // namespace pvlab
