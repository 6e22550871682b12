// Some work with a result, of which a fault can change all or nothing.
__attribute__((noinline, unused)) static unsigned work(unsigned seed, unsigned rounds) {
  unsigned below = 0;
  for (unsigned i = 0; i < rounds; i++) {
    seed = seed * 1664525 + 1013904223;
    below += (seed >> 8) * 3 < 0x1000000;
  }
  return below;
}
