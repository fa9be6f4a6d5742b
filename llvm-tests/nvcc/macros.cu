// Sources see nvcc's macros, and NVIDIA's libraries still know that this is clang.
// RUN: seen() { "$@" -E %s -DLIST | grep '^value' | tr -d ' '; }
// RUN: all='-arch=compute_90a -code=sm_90a -rdc=true -G --extended-lambda --expt-relaxed-constexpr -default-stream per-thread'
// RUN: for options in '' "$all"; do diff <(seen nvcc $options) <(seen fatlink nvcc $options); done
// RUN: seen fatlink nvcc | grep -x 'value1130881300750'
// RUN: fatlink nvcc -arch=sm_90 --extended-lambda -Werror all-warnings -c %s

#ifdef LIST
// clang-format off
value __NVCC__ __CUDACC_VER_MAJOR__ __CUDACC_VER_MINOR__ __CUDACC_VER_BUILD__ __CUDA_API_VER_MAJOR__ 0 __CUDA_API_VER_MINOR__ __CUDA_ARCH__
value __CUDACC__ __CUDACC_RDC__ __CUDACC_DEBUG__ __CUDACC_EXTENDED_LAMBDA__ __CUDACC_RELAXED_CONSTEXPR__
value CUDA_API_PER_THREAD_DEFAULT_STREAM __CUDA_ARCH_SPECIFIC__ __CUDA_ARCH_FAMILY_SPECIFIC__
// clang-format on
#else
#include <cooperative_groups.h>
#include <cuda/std/functional>

#ifndef CUTLASS_GRID_CONSTANT_SUPPORTED
#error CUTLASS would copy its tensor maps to the stack
#endif
static_assert(__NVCC__ && _CCCL_CUDA_COMPILER(CLANG), "");

template <class F> __global__ void call(F f, unsigned *out) {
  *out = cuda::std::invoke(f) + cooperative_groups::this_cluster().block_rank();
}
void launch(unsigned *out) {
  call<<<1, 1>>>([] __device__ { return 1; }, out);
}
#endif
