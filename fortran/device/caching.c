// Loads and stores with a hint for the caches. flang's cudadevice module declares them, and lowers only those of
// vectors.
#include "device.h"

#define LOAD(hint, kind, T, ptx_type, constraint)                                                                      \
  T __ld##hint##_##kind(const T *address) {                                                                            \
    T value;                                                                                                           \
    __asm__ volatile("ld." #hint "." #ptx_type " %0, [%1];" : "=" constraint(value) : "l"(address) : "memory");        \
    return value;                                                                                                      \
  }

#define STORE(hint, kind, T, ptx_type, constraint)                                                                     \
  void __st##hint##_##kind(T *address, T value) {                                                                      \
    __asm__ volatile("st." #hint "." #ptx_type " [%0], %1;" : : "l"(address), constraint(value) : "memory");           \
  }

#define EACH_TYPE(ACCESS, hint)                                                                                        \
  ACCESS(hint, i4, int32_t, b32, "r")                                                                                  \
  ACCESS(hint, i8, int64_t, b64, "l")                                                                                  \
  ACCESS(hint, r4, float, f32, "f")                                                                                    \
  ACCESS(hint, r8, double, f64, "d")

EACH_TYPE(LOAD, ca)
EACH_TYPE(LOAD, cg)
EACH_TYPE(LOAD, cs)
EACH_TYPE(LOAD, lu)
EACH_TYPE(LOAD, cv)
EACH_TYPE(STORE, wb)
EACH_TYPE(STORE, cg)
EACH_TYPE(STORE, cs)
EACH_TYPE(STORE, wt)
