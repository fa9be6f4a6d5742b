// The atomic functions that clang lacks. They are PTX, since its __scoped_atomic functions lose their order and scope.
#if __cplusplus >= 201103L
namespace __fatlink {
enum { __relaxed, __consume, __acquire, __release, __acq_rel, __seq_cst };
enum { __lane, __cta, __cluster, __gpu, __sys };

#if __CUDA_ARCH__ >= 900
#define __FATLINK_CLUSTER ".cluster"
#else
#define __FATLINK_CLUSTER ".gpu"
#endif

// Both choices are gone once a call is inlined.
#ifdef __CUDA_ARCH__
#define __FATLINK_SCOPED(__head, ...) \
  if (__scope <= __cta) __asm__ volatile(__head ".cta" __VA_ARGS__ : "memory"); \
  else if (__scope == __cluster) __asm__ volatile(__head __FATLINK_CLUSTER __VA_ARGS__ : "memory"); \
  else if (__scope == __gpu) __asm__ volatile(__head ".gpu" __VA_ARGS__ : "memory"); \
  else __asm__ volatile(__head ".sys" __VA_ARGS__ : "memory");
#else
#define __FATLINK_SCOPED(...)
#endif
#define __FATLINK_ORDERED(__head, ...) \
  if (__order == __seq_cst) __fence(__order, __scope); \
  if (__order == __relaxed) { __FATLINK_SCOPED(__head ".relaxed", __VA_ARGS__) } \
  else if (__order == __release) { __FATLINK_SCOPED(__head ".release", __VA_ARGS__) } \
  else if (__order == __acq_rel) { __FATLINK_SCOPED(__head ".acq_rel", __VA_ARGS__) } \
  else { __FATLINK_SCOPED(__head ".acquire", __VA_ARGS__) }
#define __FATLINK_INLINE __device__ __forceinline__

__FATLINK_INLINE void __fence(int __order, int __scope) {
  if (__order == __seq_cst) { __FATLINK_SCOPED("fence.sc", ";" : :) }
  else if (__order != __relaxed) { __FATLINK_SCOPED("fence.acq_rel", ";" : :) }
}

// A byte travels in a wider register.
#define __FATLINK_ACCESS(_T, _Register, __type, __reg) \
  __FATLINK_INLINE _T __load(const _T *__p, int __order, int __scope) { \
    _Register __v; \
    if (__order == __seq_cst) __fence(__order, __scope); \
    if (__order == __relaxed) { __FATLINK_SCOPED("ld.relaxed", __type " %0, [%1];" : "=" __reg(__v) : "l"(__p)) } \
    else { __FATLINK_SCOPED("ld.acquire", __type " %0, [%1];" : "=" __reg(__v) : "l"(__p)) } \
    return __v; \
  } \
  __FATLINK_INLINE void __store(_T *__p, _Register __v, int __order, int __scope) { \
    if (__order == __seq_cst) __fence(__order, __scope); \
    if (__order == __release) { __FATLINK_SCOPED("st.release", __type " [%0], %1;" : : "l"(__p), __reg(__v)) } \
    else { __FATLINK_SCOPED("st.relaxed", __type " [%0], %1;" : : "l"(__p), __reg(__v)) } \
  }
#define __FATLINK_UPDATE(__op, _T, __type, __reg) \
  __FATLINK_INLINE _T __atom_##__op(void *__p, _T __v, int __order, int __scope) { \
    _T __old; \
    __FATLINK_ORDERED("atom." #__op, __type " %0, [%1], %2;" : "=" __reg(__old) : "l"(__p), __reg(__v)) \
    return __old; \
  }
#define __FATLINK_SWAP(_T, __type, __reg) \
  __FATLINK_INLINE _T __atom_cas(void *__p, _T __seen, _T __v, int __order, int __scope) { \
    _T __old; \
    __FATLINK_ORDERED("atom.cas", __type " %0, [%1], %2, %3;" : "=" __reg(__old) : "l"(__p), __reg(__seen), __reg(__v)) \
    return __old; \
  }
#define __FATLINK_WORD(_T, __width, __reg, _Real, __real_reg) \
  __FATLINK_ACCESS(unsigned _T, unsigned _T, ".b" #__width, __reg) \
  __FATLINK_SWAP(unsigned _T, ".b" #__width, __reg) \
  __FATLINK_UPDATE(exch, unsigned _T, ".b" #__width, __reg) \
  __FATLINK_UPDATE(and, unsigned _T, ".b" #__width, __reg) \
  __FATLINK_UPDATE(or, unsigned _T, ".b" #__width, __reg) \
  __FATLINK_UPDATE(xor, unsigned _T, ".b" #__width, __reg) \
  __FATLINK_UPDATE(add, unsigned _T, ".u" #__width, __reg) \
  __FATLINK_UPDATE(add, _Real, ".f" #__width, __real_reg) \
  __FATLINK_UPDATE(min, unsigned _T, ".u" #__width, __reg) \
  __FATLINK_UPDATE(max, unsigned _T, ".u" #__width, __reg) \
  __FATLINK_UPDATE(min, _T, ".s" #__width, __reg) \
  __FATLINK_UPDATE(max, _T, ".s" #__width, __reg)

__FATLINK_ACCESS(unsigned char, unsigned short, ".b8", "h")
__FATLINK_ACCESS(unsigned short, unsigned short, ".b16", "h")
__FATLINK_SWAP(unsigned short, ".b16", "h")
__FATLINK_WORD(int, 32, "r", float, "f")
__FATLINK_WORD(long long, 64, "l", double, "d")
__FATLINK_ACCESS(__uint128_t, __uint128_t, ".b128", "q")
__FATLINK_SWAP(__uint128_t, ".b128", "q")
__FATLINK_UPDATE(exch, __uint128_t, ".b128", "q")

template <size_t> struct __sized;
template <> struct __sized<1> { typedef unsigned char __type; };
template <> struct __sized<2> { typedef unsigned short __type; };
template <> struct __sized<4> { typedef unsigned __type; };
template <> struct __sized<8> { typedef unsigned long long __type; };
template <> struct __sized<16> { typedef __uint128_t __type; };
template <class _T> using __bits = typename __sized<sizeof(_T)>::__type;
template <class _T>
using __summand = typename std::conditional<std::is_floating_point<_T>::value, _T, __bits<_T>>::type;
template <class _T>
using __integer = typename std::enable_if<std::is_integral<_T>::value && sizeof(_T) >= 4, __bits<_T>>::type;
template <class _T>
using __comparand = typename std::conditional<std::is_signed<_T>::value, typename std::make_signed<__integer<_T>>::type,
                                              __integer<_T>>::type;
// A value takes the type of the place where it goes.
template <class _T> using __value = typename std::remove_cv<_T>::type;
template <class _T> using __wide = typename std::enable_if<sizeof(_T) == 16 && alignof(_T) >= 16, _T>::type;

template <class _T> __FATLINK_INLINE __bits<_T> __bits_of(const _T &__v) { return __builtin_bit_cast(__bits<_T>, __v); }
} // namespace __fatlink

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
// clang's own atomicAdd of a vector vanishes if its result is not used. enable_if makes these the better overloads.
#define __FATLINK_SM_90(__suffix, __in) \
  __FATLINK_INLINE float2 atomicAdd##__suffix(float2 *__p, float2 __v) __attribute__((enable_if(true, ""))) { \
    using namespace __fatlink; \
    const int __scope = __in; \
    __FATLINK_SCOPED("atom.global.add", ".v2.f32 {%0, %1}, [%2], {%0, %1};" \
                     : "+f"(__v.x), "+f"(__v.y) : "l"(__cvta_generic_to_global(__p))) \
    return __v; \
  } \
  __FATLINK_INLINE float4 atomicAdd##__suffix(float4 *__p, float4 __v) __attribute__((enable_if(true, ""))) { \
    using namespace __fatlink; \
    const int __scope = __in; \
    __FATLINK_SCOPED("atom.global.add", ".v4.f32 {%0, %1, %2, %3}, [%4], {%0, %1, %2, %3};" \
                     : "+f"(__v.x), "+f"(__v.y), "+f"(__v.z), "+f"(__v.w) : "l"(__cvta_generic_to_global(__p))) \
    return __v; \
  } \
  template <class _T> __FATLINK_INLINE __fatlink::__wide<_T> atomicExch##__suffix(_T *__p, _T __v) { \
    using namespace __fatlink; \
    return __builtin_bit_cast(_T, __atom_exch(__p, __bits_of(__v), __relaxed, __in)); \
  } \
  template <class _T> __FATLINK_INLINE __fatlink::__wide<_T> atomicCAS##__suffix(_T *__p, _T __seen, _T __v) { \
    using namespace __fatlink; \
    return __builtin_bit_cast(_T, __atom_cas(__p, __bits_of(__seen), __bits_of(__v), __relaxed, __in)); \
  }
__FATLINK_SM_90(, __gpu)
__FATLINK_SM_90(_block, __cta)
__FATLINK_SM_90(_system, __sys)
#endif

#if CUDA_VERSION >= 12080
#define __CUDACC_DEVICE_ATOMIC_BUILTINS__ 1
enum { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL,
       __NV_ATOMIC_SEQ_CST };
enum { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE,
       __NV_THREAD_SCOPE_SYSTEM };

namespace __fatlink {
namespace __builtins {
#define __FATLINK_HOW int __order, int __scope = __sys
#define __FATLINK_GENERIC template <class _T> __FATLINK_INLINE

__FATLINK_INLINE void __nv_atomic_thread_fence(__FATLINK_HOW) { __fence(__order, __scope); }

__FATLINK_GENERIC __value<_T> __nv_atomic_load_n(_T *__p, __FATLINK_HOW) {
  return __builtin_bit_cast(__value<_T>, __load((const __bits<_T> *)__p, __order, __scope));
}
__FATLINK_GENERIC void __nv_atomic_store_n(_T *__p, __value<_T> __v, __FATLINK_HOW) {
  __store((__bits<_T> *)__p, __bits_of(__v), __order, __scope);
}
__FATLINK_GENERIC _T __nv_atomic_exchange_n(_T *__p, __value<_T> __v, __FATLINK_HOW) {
  return __builtin_bit_cast(_T, __atom_exch(__p, __bits_of(__v), __order, __scope));
}
__FATLINK_GENERIC bool __nv_atomic_compare_exchange_n(_T *__p, _T *__seen, __value<_T> __v, bool, int __on_success,
                                                      int __on_failure, int __scope = __sys) {
  int __order = __on_success > __on_failure ? __on_success : __on_failure;
  if (__order == __release && __on_failure != __relaxed) __order = __acq_rel;
  __bits<_T> __old = __atom_cas(__p, __bits_of(*__seen), __bits_of(__v), __order, __scope);
  if (__old == __bits_of(*__seen)) return true;
  __builtin_memcpy(__seen, &__old, sizeof __old);
  return false;
}

__FATLINK_GENERIC void __nv_atomic_load(_T *__p, __value<_T> *__old, __FATLINK_HOW) {
  *__old = __nv_atomic_load_n(__p, __order, __scope);
}
__FATLINK_GENERIC void __nv_atomic_store(_T *__p, const _T *__v, __FATLINK_HOW) {
  __nv_atomic_store_n(__p, *__v, __order, __scope);
}
__FATLINK_GENERIC void __nv_atomic_exchange(_T *__p, const _T *__v, _T *__old, __FATLINK_HOW) {
  *__old = __nv_atomic_exchange_n(__p, *__v, __order, __scope);
}
__FATLINK_GENERIC bool __nv_atomic_compare_exchange(_T *__p, _T *__seen, const _T *__v, bool __weak, int __on_success,
                                                    int __on_failure, int __scope = __sys) {
  return __nv_atomic_compare_exchange_n(__p, __seen, *__v, __weak, __on_success, __on_failure, __scope);
}

#define __FATLINK_FETCH(__name, __op, __operand) \
  __FATLINK_GENERIC _T __nv_atomic_fetch_##__name(_T *__p, __value<_T> __v, __FATLINK_HOW) { \
    return __atom_##__op(__p, __operand, __order, __scope); \
  } \
  __FATLINK_GENERIC void __nv_atomic_##__name(_T *__p, __value<_T> __v, __FATLINK_HOW) { \
    __nv_atomic_fetch_##__name(__p, __v, __order, __scope); \
  }
__FATLINK_FETCH(add, add, __summand<_T>(__v))
__FATLINK_FETCH(sub, add, -__summand<_T>(__v))
__FATLINK_FETCH(and, and, __integer<_T>(__v))
__FATLINK_FETCH(or, or, __integer<_T>(__v))
__FATLINK_FETCH(xor, xor, __integer<_T>(__v))
__FATLINK_FETCH(min, min, __comparand<_T>(__v))
__FATLINK_FETCH(max, max, __comparand<_T>(__v))
} // namespace __builtins
} // namespace __fatlink
using namespace __fatlink::__builtins;
#endif
#endif
