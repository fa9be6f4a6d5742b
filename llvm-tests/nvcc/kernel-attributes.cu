// Kernels get nvcc's directives for the attributes that clang would drop.
// RUN: directives() { sed -nE 's/^.*\.entry (\w+)\(.*/\1/p; s/, 1//g; s/,1//g; s/ //g; /^\.(explicit|reqncta|maxnreg)/p' $1; }
// RUN: same() {
// RUN:   nvcc -ptx %s "$@" -o theirs.ptx
// RUN:   fatlink nvcc -ptx %s "$@" -Werror all-warnings -o ours.ptx
// RUN:   diff <(directives theirs.ptx) <(directives ours.ptx)
// RUN: }
// RUN: same -arch=sm_80
// RUN: same -arch=sm_90 -G
// RUN: for compile in cold reused precompiled; do same -arch=sm_90; done
// RUN: [ $(directives ours.ptx | grep -c '^\.') = 7 ]

// They last through each kind of device link.
// RUN: for options in '' -rdc=true -dlto; do
// RUN:   fatlink nvcc -arch=sm_90 $options -shared -Xcompiler -fPIC %s -o a.so
// RUN:   cuobjdump -elf a.so > elf; FileCheck %s < elf
// RUN: done
// CHECK-DAG: EIATTR_CTA_PER_CLUSTER
// CHECK-DAG: EIATTR_EXPLICIT_CLUSTER
// CHECK-DAG: Value: 0x28

// RUN: echo '__global__ void __maxnreg__(40) child(); __global__ void k() { child<<<1, 1>>>(); }' > declared.cu
// RUN: fatlink nvcc -dc declared.cu
// RUN: echo '__global__ void __block_size__((64, 1, 1)) k() {}' > size.cu
// RUN: not fatlink nvcc -arch=sm_90 -c size.cu 2>&1 | grep 'error: clang has no __block_size__'
// RUN: echo '__global__ void __maxnreg__(40.5) k() {}' > real.cu
// RUN: not fatlink nvcc -c real.cu 2>&1 | grep 'real.cu: `k()` cannot have its attribute'
#if __CUDA_ARCH__ >= 900
#define CLUSTER(...) __cluster_dims__(__VA_ARGS__)
#else
#define CLUSTER(...)
#endif

constexpr int ROWS = 2;

extern "C" __global__ void CLUSTER(4, ROWS, 1) fixed(int *out);
extern "C" __global__ void CLUSTER(4, ROWS, 1) fixed(int *out) { *out = 1; }
extern "C" __global__ void CLUSTER() open(int *out) { *out = 2; }
extern "C" __global__ void plain(int *out) { *out = 3; }
extern "C" __global__ void __maxnreg__(40) frugal(int *out) { *out = 4; }

template <int SIZE> __global__ void CLUSTER(SIZE) __maxnreg__(SIZE * 16) both(int *out) { *out = SIZE; }
template __global__ void both<2>(int *);
