// The atomic functions that clang lacks have nvcc's orders and scopes.
// RUN: steps() {
// RUN:   grep -oE '\b(atom|fence|(ld|st)\.(relaxed|acquire|release))[a-z0-9_.]*' $1 |
// RUN:     sed -E 's/\.global//; s/(add.*)\.s([0-9]+)/\1.u\2/' | while read -r step; do tr . '\n' <<< $step | sort | xargs; done
// RUN: }
// RUN: for arch in sm_80 sm_90; do
// RUN:   nvcc -w -arch=$arch -ptx %s -o theirs.ptx
// RUN:   fatlink nvcc -arch=$arch -ptx %s -o ours.ptx
// RUN:   diff <(steps theirs.ptx) <(steps ours.ptx)
// RUN:   fatlink nvcc -arch=$arch -G -std=c++11 -Werror all-warnings -c %s
// RUN: done
// RUN: [ $(steps ours.ptx | wc -l) -gt 150 ]
struct alignas(16) Pair {
  long first, second;
};

#define UPDATES(order, scope)                                                                                \
  i[1] = __nv_atomic_fetch_add(i, 1, order, scope);                                                          \
  i[2] = __nv_atomic_fetch_min(i, 2, order, scope);                                                          \
  __nv_atomic_max(u, 3, order, scope);                                                                       \
  __nv_atomic_sub(d, 4, order, scope);                                                                       \
  u[1] = __nv_atomic_exchange_n(u, 5, order, scope);
#define SCOPES(order)                                                                                        \
  UPDATES(order, __NV_THREAD_SCOPE_THREAD)                                                                   \
  UPDATES(order, __NV_THREAD_SCOPE_BLOCK)                                                                    \
  UPDATES(order, __NV_THREAD_SCOPE_CLUSTER)                                                                  \
  UPDATES(order, __NV_THREAD_SCOPE_DEVICE)                                                                   \
  UPDATES(order, __NV_THREAD_SCOPE_SYSTEM)

__global__ void updates(int *i, unsigned long *u, double *d) {
  SCOPES(__NV_ATOMIC_RELAXED)
  SCOPES(__NV_ATOMIC_CONSUME)
  SCOPES(__NV_ATOMIC_ACQUIRE)
  SCOPES(__NV_ATOMIC_RELEASE)
  SCOPES(__NV_ATOMIC_ACQ_REL)
  SCOPES(__NV_ATOMIC_SEQ_CST)
}

__global__ void others(char *c, short *s, unsigned *u, float *f, Pair *pair) {
  c[1] = __nv_atomic_load_n(c, __NV_ATOMIC_RELAXED);
  s[1] = __nv_atomic_load_n(s, __NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_DEVICE);
  __nv_atomic_load(pair, pair + 1, __NV_ATOMIC_ACQUIRE);
  __nv_atomic_store_n(c, 1, __NV_ATOMIC_SEQ_CST);
  __nv_atomic_store(f, f + 1, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_BLOCK);
  __nv_atomic_exchange(f, f + 1, f + 2, __NV_ATOMIC_RELAXED);
  c[2] = __nv_atomic_compare_exchange_n(s, s + 1, 2, true, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_ACQUIRE);
  c[3] = __nv_atomic_compare_exchange(f, f + 1, f + 2, false, __NV_ATOMIC_RELAXED, __NV_ATOMIC_RELAXED);
  __nv_atomic_and(u, 1, __NV_ATOMIC_RELAXED);
  __nv_atomic_or(u, 2, __NV_ATOMIC_RELAXED);
  __nv_atomic_xor(u, 3, __NV_ATOMIC_RELAXED);
  __nv_atomic_thread_fence(__NV_ATOMIC_ACQ_REL);
  __nv_atomic_thread_fence(__NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_BLOCK);
}
