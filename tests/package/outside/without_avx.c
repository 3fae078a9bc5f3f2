/* Only some hosts fault on AVX in a guest, so running one would not show it. */
#ifdef __AVX__
#error "a guest is compiled with AVX"
#endif
