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
