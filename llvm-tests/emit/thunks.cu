// Stubs that share a body are three instructions with unwind information, and stay distinct.
// RUN: through-fatlink a %cuda -O2 %s
// RUN: llvm-objdump -dr --no-show-raw-insn a.o | FileCheck %s --check-prefixes=CHECK,NEAR
// RUN: clang++ a.o %model -o a
// RUN: run-kernels ./a a.dev.bc | FileCheck %s --check-prefix=RUNS
// RUN: start=$(llvm-nm a | awk '/__device_stub__second/ { print substr($1, 9) }')
// RUN: llvm-dwarfdump --eh-frame a | grep -c "FDE.* pc=$start...$(printf %%08x $((0x$start + 18)))"

// RUN: through-fatlink b %cuda -O2 -fPIC -Xarch_host -fcf-protection %s
// RUN: llvm-objdump -dr --no-show-raw-insn b.o | FileCheck %s --check-prefixes=CHECK,FAR
// RUN: fatlink b.bc --device b.dev.bc --function-sections -o b.o
// RUN: for linker in gold lld mold; do
// RUN:   clang++ -shared -fuse-ld=$linker -Wl,--icf=all b.o %model -o libb.so
// RUN:   clang++ ./libb.so %model -o b
// RUN:   run-kernels ./b b.dev.bc | FileCheck %s --check-prefix=RUNS
// RUN: done

// A pointer and a long arrive alike, but one body cannot take both.
// RUN: fatlink a.bc --device a.dev.bc -o out.bc
// RUN: opt -passes=verify -disable-output out.bc

// CHECK:      <__device_stub__second>:
// FAR-NEXT:   endbr64
// CHECK-NEXT: movb (%rip), %al
// CHECK-NEXT: R_X86_64_PC32 __fatlink_marks
// NEAR-NEXT:  leaq (%rip), %r10
// NEAR-NEXT:  R_X86_64_PC32 __device_stub__second-0x4
// FAR-NEXT:   movq (%rip), %r10
// FAR-NEXT:   R_X86_64_REX_GOTPCRELX __device_stub__second-0x4
// CHECK-NEXT: jmp
// CHECK-NEXT: R_X86_64_PLT32 __cuda_launch

// RUNS: launch first <<<{{.*}}>>> 01 {{.*}} 020000000000000003000000000000000400000000000000 0000a040 06000000 07000000 08000000 09000000 0a000000 0b000000 0c000000
// RUNS: launch second <<<{{.*}}>>> 01 {{.*}} 0b000000 0c000000
// RUNS: launch {{.*}}instance{{.*}} 01 {{.*}} 0b000000 0c000000

struct Empty {};
struct Large { long a, b, c; };
#define EVERY_CLASS char, Empty, Large, float, int, int, int, int, int, int, int

extern "C" __global__ void first(EVERY_CLASS) {}
extern "C" __global__ void second(EVERY_CLASS) {}
template <int> __global__ void instance(EVERY_CLASS) {}
__global__ void takes_pointer(char *) {}
struct Word { int low, high; };
__global__ void takes_word(Word) {}

int main() {
  // Through a pointer, so that the stubs are not inlined.
  void (*volatile kernels[])(EVERY_CLASS) = {first, second, instance<0>};
  for (auto kernel : kernels)
    kernel<<<1, 1>>>(1, {}, {2, 3, 4}, 5, 6, 7, 8, 9, 10, 11, 12);
}
