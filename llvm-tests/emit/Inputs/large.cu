// Enough host code to be generated in parts, with all that must reach from one part into another.
#include <stdlib.h>

struct Failure {
  int step;
  virtual ~Failure();
};
Failure::~Failure() {}

static int calls;
static thread_local unsigned depth;
thread_local unsigned unwound = 1;
static const char *const names[] = {"north", "east", "south", "west"};

struct Guard {
  ~Guard() { unwound = unwound * 3 + depth--; }
};

static int announce(const char *what, int number) { return printf("constructed %s %d\n", what, number); }
int first = announce("first", 0);
template <int N> inline int instance = announce("instance", N);

__attribute__((weak)) int replaceable() { return 1; }
extern "C" int original() { return 7; }
extern "C" int renamed() __attribute__((alias("original")));

template <int N> __global__ void kernel(int) {}

#define TWICE(x) x x
#define MIX TWICE(TWICE(TWICE(TWICE(value = value * 33 + names[(value >> 4) & 3][1];))))

template <int N> __attribute__((noinline)) unsigned step(volatile unsigned value) {
  static int visits;
  Guard guard;
  ++depth, ++calls, ++visits;
  MIX;
  if constexpr (N % 50 == 0) {
    value = value + instance<N> + replaceable() + renamed();
    kernel<N><<<1, 1>>>(visits);
  }
  if constexpr (N == 0) {
    Failure failure;
    failure.step = value % 1000;
    throw failure; // the throw
  } else {
    return step<N - 1>(value) + 1;
  }
}

int last = announce("last", 0);
__attribute__((constructor(300))) static void early() { announce("early", 0); }

int main(int count, char **) {
  try {
    step<200>(1);
  } catch (const Failure &failure) {
    printf("caught %d after %d calls, unwound %u\n", failure.step, calls, unwound);
  }
  return count > 1 ? names[count + 2][0] : 0;
}
