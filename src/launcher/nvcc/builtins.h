// Takes the place of what clang's wrapper would get wrong. This comes before the wrapper.
#pragma clang system_header

// clang makes atomicCAS sequentially consistent, with a fence for the whole system. Only the compiler needs one.
#define __FATLINK_CAS(__p, __expected, __v) ({ \
  __typeof__(*(__p)) __old = __expected; \
  __asm__ volatile("" ::: "memory"); \
  __atomic_compare_exchange_n(__p, &__old, __v, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
  __asm__ volatile("" ::: "memory"); \
  __old; })
#define __nvvm_atom_cas_gen_us __FATLINK_CAS
#define __nvvm_atom_cas_gen_i __FATLINK_CAS
#define __nvvm_atom_cas_gen_ll __FATLINK_CAS

// With a scope, clang's atomicMin and atomicMax compare unsigned numbers as signed ones.
#define __FATLINK_ATOM(__op, __reg, __p, __v) ({ \
  __typeof__(__v) __old; \
  __asm__ volatile("atom." __op " %0, [%1], %2;" : "=" __reg(__old) : "l"(__p), __reg(__v) : "memory"); \
  __old; })
#define __nvvm_atom_cta_min_gen_ui(...) __FATLINK_ATOM("cta.min.u32", "r", __VA_ARGS__)
#define __nvvm_atom_cta_max_gen_ui(...) __FATLINK_ATOM("cta.max.u32", "r", __VA_ARGS__)
#define __nvvm_atom_sys_min_gen_ui(...) __FATLINK_ATOM("sys.min.u32", "r", __VA_ARGS__)
#define __nvvm_atom_sys_max_gen_ui(...) __FATLINK_ATOM("sys.max.u32", "r", __VA_ARGS__)
#define __nvvm_atom_cta_min_gen_ull(...) __FATLINK_ATOM("cta.min.u64", "l", __VA_ARGS__)
#define __nvvm_atom_cta_max_gen_ull(...) __FATLINK_ATOM("cta.max.u64", "l", __VA_ARGS__)
#define __nvvm_atom_sys_min_gen_ull(...) __FATLINK_ATOM("sys.min.u64", "l", __VA_ARGS__)
#define __nvvm_atom_sys_max_gen_ull(...) __FATLINK_ATOM("sys.max.u64", "l", __VA_ARGS__)

// clang's loads with a cache hint count as pure, so two become one even across a fence. The prelude brings
// NVIDIA's.
#define __ldcg __fatlink_ldcg
#define __ldcs __fatlink_ldcs
#define __ldcv __fatlink_ldcv
#define __stwt __fatlink_stwt

