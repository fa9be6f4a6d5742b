// A reset moves the variable, so the pointer is loaded again after each call.
// RUN: for level in -O0 -O2; do
// RUN:   through-fatlink a %cuda %managed $level %s
// RUN:   clang++ a.o %model -o a
// RUN:   ./a | grep -x '2 2 2'
// RUN: done

// Neither a caller nor a call keeps attributes that an access has made untrue.
// RUN: attributes() { llvm-extract -func=$2 $1 -S | grep -B1 '^define' | grep -E 'memory|willreturn|nosync'; }
// RUN: fatlink a.bc --device a.dev.bc -o out.bc
// RUN: for function in reads calls calls_the_caller; do
// RUN:   attributes a.bc $function
// RUN:   if attributes out.bc $function; then false; fi
// RUN: done
// RUN: attributes out.bc unrelated
// RUN: llvm-extract -func=calls out.bc -S | grep '^attributes' | not grep -E 'memory|willreturn'
extern "C" int cudaDeviceReset();
__managed__ int scalar, array[4];
__global__ void k() {}

#define SEPARATE extern "C" __attribute__((noinline))
SEPARATE __attribute__((pure)) int reads() { return scalar; }
SEPARATE int calls() { return reads() + 1; }
SEPARATE int calls_the_caller() { return calls() * 2; }
SEPARATE int unrelated(int x) { return x + 1; }

[[gnu::noinline]] void assign(int index) {
  scalar = array[3] = array[index] = 1;
  cudaDeviceReset();
  scalar = array[3] = array[index] = 2;
}

int main(int count, char **) {
  assign(count);
  printf("%d %d %d\n", scalar, array[3], array[1]);
}
