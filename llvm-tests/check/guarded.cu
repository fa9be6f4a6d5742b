// Code that the source leaves out for older GPUs builds, unless that shifts a lambda or changes a size.
// RUN: for rdc in "" -fgpu-rdc; do
// RUN:   for compiler in "%cuda --offload-arch=sm_75" "%hip --offload-arch=gfx906"; do
// RUN:     fatlink cc $compiler $rdc -c %s -o a.o 2>&1 | grep 'warning: kernel `modern'
// RUN:     fatlink cc g++ a.o %model -o a
// RUN:     ./a | grep 'launch _Z6modern'
// RUN:     fatlink inspect a
// RUN:     not fatlink cc $compiler $rdc -DLAMBDA -c %s 2>&1 | FileCheck %s --check-prefix=LAMBDA
// RUN:     not fatlink cc $compiler $rdc -DSIZE -c %s 2>&1 | grep 'error: variable `table` has another size'
// RUN:   done
// RUN: done
// LAMBDA: error: kernel `apply<
// LAMBDA: lambda numbering has shifted
#if __CUDA_ARCH__ == 750 || defined(__gfx906__)
#define OLD 1
#endif

__global__ void generic() {}
template <class F> __global__ void apply(F f) { f(); }
#if !OLD
__global__ void modern() {}
#endif
#if SIZE && OLD
__device__ int table[4];
#else
__device__ int table[8];
#endif

inline void run() {
#if !OLD
  modern<<<1, 1>>>();
#if LAMBDA
  apply<<<1, 1>>>([] __device__ { return 1; });
#endif
#endif
  apply<<<1, 1>>>([] __device__ { return 2; });
}
int main() { run(); }
