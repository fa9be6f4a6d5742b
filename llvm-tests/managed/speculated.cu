// At -O2 clang reads a managed variable before it knows that it needs it. Without a GPU that must not
// stop the program, and with one the values must be right.
// RUN: through-fatlink a %cuda %managed -O2 %s
// RUN: llvm-dis a.bc -o - | grep -c ' select ' | grep -v '^[0-3]$'
// RUN: clang++ a.o %model -o a
// RUN: MODEL_NO_GPU=1 ./a | FileCheck %s --check-prefix=UNTOUCHED
// RUN: ./a 1 | FileCheck %s --check-prefix=TOUCHED
// UNTOUCHED: 7 7 7 0 7 7
// TOUCHED: 8 3 64 1 8 8
extern "C" int printf(const char *, ...);
__managed__ int limit = 8, other = 3;
int plain = 7;

#define SEPARATE __attribute__((noinline))
SEPARATE int simple(bool gpu) { return gpu ? limit : plain; }
SEPARATE int nested(bool gpu, bool first) { return gpu ? (first ? limit : other) : plain; }
SEPARATE int twice(bool gpu) { return !gpu ? plain : limit * limit; }
SEPARATE bool logical(bool gpu) { return gpu && limit > 3; }
SEPARATE int *address(bool gpu) { return gpu ? &limit : &plain; }
SEPARATE int overwritten(bool gpu) {
  int old = gpu ? limit : plain;
  if (gpu)
    limit = 100;
  return old;
}

int main(int count, char **) {
  bool gpu = count > 1;
  int results[] = {simple(gpu), nested(gpu, count > 2), twice(gpu), logical(gpu), *address(gpu), overwritten(gpu)};
  for (int result : results)
    printf("%d ", result);
}
