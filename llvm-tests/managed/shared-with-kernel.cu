// clang alone ignores __managed__ in CUDA, so the host would read a copy that no kernel writes.
// RUN: through-fatlink a %cuda-full %managed -O2 -Werror %s
// RUN: clang++ a.o %model -o a
// RUN: run-kernels ./a a.dev.bc | FileCheck %s
// RUN: cuobjdump -ptx a.o | grep '.attribute(.managed).* tally'
// CHECK: managed tally size 4
// CHECK: end
// CHECK-NEXT: launch _Z4bumpv
// CHECK-NEXT: init
// CHECK-NEXT: tally 4

// The cubin's symbol has the same marks as nvcc's.
// RUN: cuobjdump -xelf all a.o
// RUN: nvcc -arch=sm_80 -cubin %s -o nvcc.cubin
// RUN: marks() { llvm-readelf -s $1 | awk '$NF == "tally" { $1 = $2 = $5 = $(NF - 1) = ""; print }'; }
// RUN: diff <(marks a.*.cubin) <(marks nvcc.cubin)
// RUN: marks nvcc.cubin | count 1

// A cubin that clang made by itself lacks the mark.
// RUN: %cuda-full %managed --offload-device-only -c %s -o clang.cubin
// RUN: not fatlink a.bc --device clang.cubin -o b.o 2>&1 | FileCheck %s --check-prefix=UNMARKED
// UNMARKED: error: {{.*}}tally
// UNMARKED: clang.cubin

// A unit that has the header but skips fatlink does not link.
// RUN: %cuda-full %managed -c %s -o clang.o
// RUN: not clang++ clang.o %model 2>&1 | grep __fatlink_run_this_unit_through_fatlink
// RUN: fatlink --print-header | diff - %root/include/fatlink/managed.h
#include <cstdio>
__device__ __managed__ int tally = 3;
__global__ void bump() { tally += 1; }

int main() {
  bump<<<1, 1>>>();
  printf("tally %d\n", tally);
}
