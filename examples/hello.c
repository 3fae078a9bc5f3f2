/* The smallest guest. docs/guest-abi.md has the command that builds it. */
static void out(unsigned short port, unsigned char byte) {
  __asm__ volatile("outb %0, %1" : : "a"(byte), "Nd"(port));
}

void _start(void) {
  for (const char* text = "hello from a guest\n"; *text != 0; ++text) {
    out(0x3f8, (unsigned char)*text);
  }
}
