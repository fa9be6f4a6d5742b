// Managed variables of every shape, used in every way, with and without relocatable device code.
// RUN: for compiler in "%cuda" "%hip"; do for options in -O0 -O2 "-O2 -g" "-O2 -fgpu-rdc"; do
// RUN:   both-sides a $compiler %managed $options %s
// RUN:   fatlink a.bc --device a.dev.bc -o a.o
// RUN:   clang++ a.o %model -o a
// RUN:   ./a | FileCheck %s --check-prefixes=CHECK,BEFORE
// RUN:   run-kernels ./a a.dev.bc | FileCheck %s --check-prefixes=CHECK,AFTER
// RUN: done; done
// CHECK-DAG: managed scalar size 4
// CHECK-DAG: managed array size 32
// CHECK-DAG: managed record size 16
// CHECK-DAG: managed _ZL6hidden{{.*}} size 8
// CHECK-DAG: managed _Z5typedIsE size 2
// CHECK-DAG: managed host_only size 4
// CHECK: 1 3 x 2.5 4 5 0 6 aligned
// BEFORE: 11 3 x 2.5 4 5 0 6 aligned
// AFTER: 12 14 y 5 8 15 9 6 aligned
// BEFORE: picked 11 0, sum 6
// AFTER: picked 12 9, sum 17
struct Record { char tag; double value; };
__device__ __managed__ int scalar = 1;
__managed__ float array[8] = {1, 2, 3};
__managed__ Record record = {'x', 2.5};
static __managed__ long hidden = 4;
template <class T> __managed__ T typed = 5;
namespace ns { __managed__ int zeroed; }
__managed__ int host_only = 6;
__managed__ __attribute__((aligned(64))) char line[64];

__global__ void update() {
  array[2] += scalar++;
  record = {'y', record.value * 2};
  hidden *= 2;
  typed<short> *= 3;
  ns::zeroed = 9;
}

void show() {
  printf("%d %g %c %g %ld %d %d %d %s\n", scalar, array[2], record.tag, record.value, hidden, typed<short>, ns::zeroed,
         host_only, (size_t)(char *volatile){line} % 64 ? "misaligned" : "aligned");
}

// A phi, a select or a switch table of addresses, depending on the optimiser.
[[gnu::noinline]] int *pick(int which) {
  switch (which) {
  case 0: return &scalar;
  case 1: return &ns::zeroed;
  case 2: return &host_only;
  case 3: return (int *)&array[3];
  default: return nullptr;
  }
}

int main(int argc, char **) {
  show();
  __atomic_fetch_add(&scalar, 10, __ATOMIC_RELAXED);
  update<<<1, 1>>>();
  show();
  float sum = 0;
  for (float *item = array; item != array + 7 + argc; item++)
    sum += *item;
  printf("picked %d %d, sum %g\n", *pick(argc - 1), *pick(argc), sum);
}
