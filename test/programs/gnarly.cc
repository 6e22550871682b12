// Every kind of control flow that the code cache has to follow.
#include <unistd.h>

#include <csetjmp>
#include <cstring>
#include <functional>
#include <map>
#include <string>

static jmp_buf escape;
static volatile int sink;

struct Shape {
  virtual int corners() const = 0;
};
struct Square : Shape {
  int corners() const override { return sink + 4; }
};

__attribute__((noinline)) int jump_table(int choice) {
  switch (choice) {
    case 0: return sink + 3;
    case 1: return sink * 5;
    case 2: sink = 9; return 1;
    case 3: return getppid() > 0;
    case 4: return sink ^ 77;
    default: return 0;
  }
}

extern "C" __attribute__((noinline)) int recurse(int depth) {
  if (depth == 0) return sink;
  const int below = recurse(depth - 1);
  sink = below;
  return below + 1;
}

__attribute__((noinline)) void thrower(int value) {
  if (value > 0) throw value;
}

__attribute__((noinline)) void jumper() { longjmp(escape, 1); }

// Flags and the red zone have to survive a change of block.
__attribute__((noinline)) long odd_instructions(long count) {
  long sum;
  __asm__ volatile(
      "xor %k0, %k0; movq $7, -8(%%rsp); jrcxz 2f; stc\n"
      "1: adc $0, %0; stc; loop 1b\n"
      "2: lea 3f(%%rip), %%rdx; jmp *%%rdx\n"
      "3: adc -8(%%rsp), %0; push $0; call 4f; jmp 5f\n"
      "4: ret $8\n"
      "5: .rept 300; cmpl $1, %2; .endr"
      : "=&a"(sum), "+c"(count)
      : "m"(sink)
      : "rdx", "cc", "memory");
  return sum;
}

extern "C" __attribute__((noinline)) int op(int round) {
  int total = recurse(3) + odd_instructions(round + 1);
  for (int choice = 0; choice < 6; choice++) total += jump_table(choice);

  const Square square;
  const Shape* volatile shape = &square;
  const std::function<int()> corners = [&] { return shape->corners(); };
  std::map<std::string, int> words{{std::string(40 + round, 'x'), corners()}, {"y", 2}};
  total += words.begin()->second;

  if (setjmp(escape) == 0) jumper();
  // The first is caught within the call, and the second leaves it.
  try {
    thrower(round == 1);
  } catch (int) {
    sink = 1;
  }
  thrower(round == 2);
  return total;
}

int main() {
  int total = 0;
  for (int round = 0; round < 4; round++) {
    try {
      total += op(round);
    } catch (int) {
      total += 1000;
    }
  }
  printf("%d\n", total);
}
