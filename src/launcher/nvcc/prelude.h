// What sources that were written for nvcc expect, and clang's own headers lack.
#pragma clang system_header

// NVIDIA's libraries ask once which compiler this is, and must get the true answer.
#if __has_include(<cuda/std/__cccl/compiler.h>)
#include <cuda/std/__cccl/compiler.h>
#endif
#if __has_include(<nv/target>)
#include <nv/target>
#endif
#define __NVCC__ 1
// clang leaves it empty, which `#if` does not take.
#undef __CUDACC__
#define __CUDACC__ 1

// CUTLASS takes it that clang has no __grid_constant__. Its tensor maps would then lie on the stack, where the GPU
// cannot use them.
#define CUTLASS_GRID_CONSTANT_SUPPORTED

// To clang every lambda is an ordinary class.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false

// clang would drop these, some without a word. See src/device/kernel_attributes.rs.
#undef __cluster_dims__
#undef __maxnreg__
#undef __block_size__
#ifdef __CUDA_ARCH__
extern "C" __device__ inline void __fatlink_kernel_attribute() {}
#define __cluster_dims__(...) __attribute__((annotate("fatlink.cluster_dims", &__fatlink_kernel_attribute, ##__VA_ARGS__)))
#define __maxnreg__(...) __attribute__((annotate("fatlink.maxnreg", &__fatlink_kernel_attribute, __VA_ARGS__)))
#else
#define __cluster_dims__(...)
#define __maxnreg__(...)
#endif
#define __block_size__(...) _Pragma("GCC error \"clang has no __block_size__; give the size at the launch\"")

// nvcc includes these. With math.h, host code has isnan and the float forms of sqrt and its relatives.
#include <assert.h>
#include <math.h>
#include <new>
#include <time.h>
#ifdef __CUDACC_EXTENDED_LAMBDA__
#include <functional>
#include <utility>
#endif

// clang declares these for the device, and defines them nowhere.
static __device__ inline double nan(const char *) { return __builtin_nan(""); }
static __device__ inline float nanf(const char *) { return __builtin_nanf(""); }
extern "C" {
__device__ inline unsigned short __nv_bswap16_impl(unsigned short __x) { return __builtin_bswap16(__x); }
__device__ inline unsigned __nv_bswap32_impl(unsigned __x) { return __builtin_bswap32(__x); }
__device__ inline unsigned long long __nv_bswap64_impl(unsigned long long __x) { return __builtin_bswap64(__x); }
__device__ inline unsigned __nv_isGridConstant_impl(const void *__p) {
  unsigned __is;
  __asm__("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(__is) : "l"(__p));
  return __is;
}
}

// clang does not know these.
extern "C" __device__ void *__cuda_syscall_aligned_malloc(size_t, size_t);
__device__ inline void *__nv_aligned_device_malloc(size_t __size, size_t __alignment) {
  return __cuda_syscall_aligned_malloc(__size, __alignment);
}
static __device__ inline int __signbit(double __x) { return __signbitd(__x); }
#if CUDA_VERSION >= 12080
static __device__ inline float __tanhf(float __x) {
#if __CUDA_ARCH__ >= 750
  __asm__("tanh.approx.f32 %0, %0;" : "+f"(__x));
  return __x;
#else
  return tanhf(__x);
#endif
}
#endif
#if CUDA_VERSION >= 12080 && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 1000)
#define __FATLINK_PAIRS(__rounding) \
  __device__ inline float2 __fadd2_##__rounding(float2 __a, float2 __b) { \
    return make_float2(__fadd_##__rounding(__a.x, __b.x), __fadd_##__rounding(__a.y, __b.y)); \
  } \
  __device__ inline float2 __fmul2_##__rounding(float2 __a, float2 __b) { \
    return make_float2(__fmul_##__rounding(__a.x, __b.x), __fmul_##__rounding(__a.y, __b.y)); \
  } \
  __device__ inline float2 __ffma2_##__rounding(float2 __a, float2 __b, float2 __c) { \
    return make_float2(__fmaf_##__rounding(__a.x, __b.x, __c.x), __fmaf_##__rounding(__a.y, __b.y, __c.y)); \
  }
__FATLINK_PAIRS(rn) __FATLINK_PAIRS(rz) __FATLINK_PAIRS(ru) __FATLINK_PAIRS(rd)
#endif

// clang has only the unsigned form, to which a negative sum is a huge one.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
__device__ inline int __reduce_add_sync(unsigned __mask, int __x) { return __reduce_add_sync(__mask, unsigned(__x)); }
#endif

// clang shuts this header out. It has the loads and stores with cache hints.
#undef __SM_32_INTRINSICS_HPP__
#undef __ldcg
#undef __ldcs
#undef __ldcv
#undef __stwt
#define __ldg __fatlink_ldg
#define __funnelshift_l __fatlink_l
#define __funnelshift_lc __fatlink_lc
#define __funnelshift_r __fatlink_r
#define __funnelshift_rc __fatlink_rc
#include <sm_32_intrinsics.hpp>
#undef __ldg
#undef __funnelshift_l
#undef __funnelshift_lc
#undef __funnelshift_r
#undef __funnelshift_rc

// clang has min and max only on the device. As templates, these yield to any that a program declares.
#if __cplusplus >= 201103L
#include <type_traits>
template <class _A, class _B>
using __fatlink_number =
    typename std::enable_if<!__is_compound(decltype(+_A() + +_B())) && __is_scalar(_A) && __is_scalar(_B),
                            decltype(+_A() + +_B())>::type;
template <class _A, class _B> inline __fatlink_number<_A, _B> min(_A __a, _B __b) {
  __fatlink_number<_A, _B> __x = __a, __y = __b;
  return __y < __x || __x != __x ? __y : __x;
}
template <class _A, class _B> inline __fatlink_number<_A, _B> max(_A __a, _B __b) {
  __fatlink_number<_A, _B> __x = __a, __y = __b;
  return __y > __x || __x != __x ? __y : __x;
}
inline unsigned umin(unsigned __a, unsigned __b) { return min(__a, __b); }
inline unsigned umax(unsigned __a, unsigned __b) { return max(__a, __b); }
inline long long llmin(long long __a, long long __b) { return min(__a, __b); }
inline long long llmax(long long __a, long long __b) { return max(__a, __b); }
inline unsigned long long ullmin(unsigned long long __a, unsigned long long __b) { return min(__a, __b); }
inline unsigned long long ullmax(unsigned long long __a, unsigned long long __b) { return max(__a, __b); }
#endif
