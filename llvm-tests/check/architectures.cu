// What only one architecture lacks is an error that names it, and so are two images for one architecture.
// RUN: %cuda %host %s -o a.bc
// RUN: for arch in 80 90; do
// RUN:   %cuda --no-offload-arch=sm_80 --offload-arch=sm_$arch --offload-device-only -c %s -o $arch.cubin
// RUN: done
// RUN: fatlink a.bc --device 90.cubin -o a.o
// RUN: not fatlink a.bc --device 80.cubin --device 90.cubin -o a.o 2>&1 | FileCheck %s
// CHECK-DAG: error: kernel `recent()`
// CHECK-DAG: error: variable `recent_state`
// CHECK-DAG: sm_80

// RUN: cp 90.cubin again.cubin
// RUN: not fatlink a.bc --device 90.cubin --device again.cubin -o a.o 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE-DAG: sm_90
// TWICE-DAG: 90.cubin
// TWICE-DAG: again.cubin
__global__ void everywhere() {}
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
__global__ void recent() {}
__device__ int recent_state;
#endif
