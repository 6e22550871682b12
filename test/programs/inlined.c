static volatile int answer = 42;

static inline __attribute__((always_inline)) int inner(void) { return answer; }

__attribute__((noinline)) int callee(void) { return inner() + 1; }

int op(void) { return callee() - 1; }
