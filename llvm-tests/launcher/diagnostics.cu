// Each diagnostic appears once, device side first, although there are three compiles.
// RUN: fatlink cc %cuda --offload-arch=sm_90 -Wall -c %s -o a.o 2> log
// RUN: FileCheck %s --implicit-check-not=warning: < log
// CHECK: warning: only on sm_90
// CHECK: warning: only on the host
// RUN: fatlink cc %cuda --offload-arch=sm_90 -Wall -DUNUSED -c %s -o a.o 2>&1 | grep -c "unused variable" | grep -x 1

// Colour follows the terminal, and clang's options.
// RUN: not grep $'\e' log
// RUN: on_terminal() { TERM=xterm script -qec "fatlink cc %cuda $1 -c %s -o a.o" /dev/null > log; }
// RUN: on_terminal -Wall
// RUN: grep $'\e.*only on the host' log
// RUN: on_terminal -fno-color-diagnostics
// RUN: not grep $'\e' log
// RUN: fatlink cc %cuda -fcolor-diagnostics -c %s -o a.o 2>&1 | grep $'\e.*only on the host'

// A failure is reported once, keeps the earlier object, and names the source rather than a temporary file.
// RUN: cp a.o earlier.o
// RUN: fails() { status=0; fatlink cc %cuda -w "${@:2}" -c %s -o a.o 2> log || status=$?; test $status = $1; cmp a.o earlier.o; }
// RUN: fails 1 -DSYNTAX --offload-arch=sm_90
// RUN: FileCheck %s --check-prefix=SYNTAX --implicit-check-not=error: < log
// SYNTAX: error: use of undeclared identifier 'nothing'
// RUN: fails 255 -DASSEMBLY
// RUN: FileCheck %s --check-prefix=ASSEMBLY < log
// ASSEMBLY: ptxas <code generated from {{.*}}diagnostics.cu>, line
// ASSEMBLY: fatlink: error: ptxas failed on {{.*}}diagnostics.cu (exit status: 255)
// RUN: fails 1 -DMISMATCH
// RUN: FileCheck %s --check-prefix=MISMATCH --implicit-check-not=fatlink- < log
// MISMATCH: fatlink: error: kernel `host_only()` is missing from the device code
// MISMATCH: diagnostics.cu

#ifndef __CUDA_ARCH__
#warning only on the host
#elif __CUDA_ARCH__ == 900
#warning only on sm_90
#endif

__global__ void kernel() {
#if defined(UNUSED)
  int spare;
#elif defined(SYNTAX)
  nothing;
#elif defined(ASSEMBLY)
  asm("nonsense;");
#endif
}

#if defined(MISMATCH) && !defined(__CUDA_ARCH__)
__global__ void host_only() {}
#endif
