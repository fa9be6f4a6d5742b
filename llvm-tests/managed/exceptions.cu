// Accesses in landing pads and on exception edges.
// RUN: for level in -O0 -O2; do
// RUN:   through-fatlink a %cuda %managed $level %s
// RUN:   clang++ a.o %model -o a
// RUN:   ./a | grep -x '13 20'
// RUN: done
__managed__ int first = 1, second = 20;
struct Guard { ~Guard() { first += 2; } };
[[gnu::noinline]] void throw_if(bool condition) { if (condition) throw 10; }

int main(int argc, char **) {
  int *volatile seen;
  int *target = &second;
  try {
    Guard guard;
    throw_if(argc > 1);
    target = &first;
    throw_if(argc == 1);
  } catch (int amount) {
    seen = target;
    *seen += amount;
  }
  printf("%d %d\n", first, second);
}
