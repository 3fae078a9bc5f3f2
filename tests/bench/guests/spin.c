/* No PAUSE, which could make an exit of its own. */
void _start(void) {
  for (;;) {
  }
}
