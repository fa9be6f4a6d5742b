// Unchanged source with __managed__ works, with the vendor's headers and without.
// RUN: %cuda %managed %device %s -o a.dev.bc
// RUN: simulate kernels.so a.dev.bc
// RUN: for compiler in "%cuda-full" "%cuda" "%cuda -O2 -save-temps" "%cuda -fno-integrated-as"; do
// RUN:   fatlink cc $compiler -Werror -c %s -o a.o
// RUN:   clang++ a.o %model -o a
// RUN:   MODEL_KERNELS=./kernels.so ./a | FileCheck %s
// RUN: done
// CHECK: managed tally size 4
// CHECK: start
// CHECK: init
// CHECK: tally 42

// fatlink's own options go before the compiler.
// RUN: fatlink cc --managed-init eager --priority 300 %cuda -c %s -o a.o
// RUN: llvm-readelf -S a.o | grep -E '\.init_array\.0*300'
// RUN: clang++ a.o %model -o a
// RUN: ./a | FileCheck %s --check-prefix=EAGER
// EAGER: init
// EAGER: start
extern "C" int printf(const char *, ...);
__managed__ int tally = 40;
extern "C" __global__ void count() { tally++; }

int main() {
  printf("start\n");
  tally++;
  count<<<1, 1>>>();
  printf("tally %d\n", tally);
}
