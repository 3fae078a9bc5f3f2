#include "hypercalls/ports.h"

void _start(void) { pvlab_out32(PVLAB_PORT_VCPU_DONE, 0); }
