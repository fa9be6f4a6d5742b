// The numeric intrinsics that flang leaves to its runtime.
#include "device.h"

#define FOR_KIND(kind, T, f)                                                                                           \
  T __nv_fmod##f(T, T), __nv_frexp##f(T, int *), __nv_scalbn##f(T, int);                                               \
                                                                                                                       \
  T _FortranAModReal##kind(T a, T p, const char *, int) { return __nv_fmod##f(a, p); }                                 \
                                                                                                                       \
  T _FortranAModuloReal##kind(T a, T p, const char *, int) {                                                           \
    T rest = __nv_fmod##f(a, p);                                                                                       \
    return rest != 0 && (rest < 0) != (p < 0) ? rest + p : rest;                                                       \
  }                                                                                                                    \
                                                                                                                       \
  int32_t _FortranAExponent##kind##_4(T x) {                                                                           \
    int exponent;                                                                                                      \
    __nv_frexp##f(x, &exponent);                                                                                       \
    return __builtin_isfinite(x) ? exponent : INT32_MAX;                                                               \
  }                                                                                                                    \
                                                                                                                       \
  T _FortranAScale##kind(T x, int64_t power) {                                                                         \
    return __nv_scalbn##f(x, power < INT32_MIN ? INT32_MIN : power > INT32_MAX ? INT32_MAX : power);                   \
  }                                                                                                                    \
                                                                                                                       \
  T _FortranAFraction##kind(T x) {                                                                                     \
    int exponent;                                                                                                      \
    return __builtin_isfinite(x) ? __nv_frexp##f(x, &exponent) : x - x;                                                \
  }

FOR_KIND(4, float, f)
FOR_KIND(8, double, )
