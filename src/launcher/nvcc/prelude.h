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

// To clang every lambda is an ordinary class.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false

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

// clang shuts this header out, and has its own form of only some of its functions. The others are the loads and
// stores __ldca, __ldlu, __stcg, __stcs and __stwb.
#undef __SM_32_INTRINSICS_HPP__
#define __ldg __fatlink_ldg
#define __ldcg __fatlink_ldcg
#define __ldcs __fatlink_ldcs
#define __ldcv __fatlink_ldcv
#define __stwt __fatlink_stwt
#define __funnelshift_l __fatlink_l
#define __funnelshift_lc __fatlink_lc
#define __funnelshift_r __fatlink_r
#define __funnelshift_rc __fatlink_rc
#include <sm_32_intrinsics.hpp>
#undef __ldg
#undef __ldcg
#undef __ldcs
#undef __ldcv
#undef __stwt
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
