// What only older GPUs lack is a warning, and what a newer one lacks an error. `inspect` agrees.
// RUN: %cuda %host %s -o a.bc
// RUN: for arch in 80 90 100; do
// RUN:   %cuda --no-offload-arch=sm_80 --offload-arch=sm_$arch --offload-device-only -c %s -o $arch.cubin
// RUN: done
// RUN: fatlink a.bc --device 90.cubin -o a.o 2>&1 | count 0
// RUN: fatlink a.bc --device 80.cubin --device 90.cubin -o a.o 2>&1 | FileCheck %s -DKIND=warning -DARCH=sm_80
// RUN: fatlink inspect a.o 2>&1 >/dev/null | FileCheck %s -DKIND=warning -DARCH=sm_80
// RUN: not fatlink a.bc --device 90.cubin --device 100.cubin -o a.o 2>&1 | FileCheck %s -DKIND=error -DARCH=sm_100
// RUN: not fatlink a.bc --device={80,90,100}.cubin -o a.o 2>&1 | FileCheck %s -DKIND=error "-DARCH=sm_80, sm_100"
// CHECK-DAG: [[KIND]]: kernel `recent()` is missing from the device code for [[ARCH]]{{$}}
// CHECK-DAG: [[KIND]]: variable `recent_state` is missing from the device code for [[ARCH]]{{$}}

// Two images for one architecture are an error too.
// RUN: cp 90.cubin again.cubin
// RUN: not fatlink a.bc --device 90.cubin --device again.cubin -o a.o 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE-DAG: sm_90
// TWICE-DAG: 90.cubin
// TWICE-DAG: again.cubin
__global__ void everywhere() {}
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 900
__global__ void recent() {}
__device__ int recent_state;
#endif
