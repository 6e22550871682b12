// Calls memcpy, which a scope admits, and malloc, which it does not.
#include <stdlib.h>
#include <string.h>

static volatile size_t length = 24;
char* volatile copy;

int op(void) {
  copy = memcpy(malloc(length), "abcdefghijklmnopqrstuvwxyz", length);
  return 42;
}
