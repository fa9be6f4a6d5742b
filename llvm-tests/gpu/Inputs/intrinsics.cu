// Functions and attributes that clang alone lacks or gets wrong.
#include "expect.h"
#include <cooperative_groups.h>

constexpr int BLOCKS = 8, THREADS = 64, COUNT = BLOCKS * THREADS;

struct alignas(16) Pair {
  long first, second;
};
struct Results {
  Pair pair;
  float4 sums;
  unsigned largest, swapped, cluster;
  int balance, lowest, ready, seen;
  double negative;
};
__device__ Results results;

__global__ void __cluster_dims__(4) __maxnreg__(32) update(Results *r) {
  atomicAdd(&r->sums, make_float4(1, 2, 3, 4));
  if (blockIdx.x == 0)
    atomicMax_block(&r->largest, threadIdx.x << 26);
  for (unsigned seen = 0, old; (old = atomicCAS(&r->swapped, seen, seen + 1)) != seen;)
    seen = old;
  for (Pair seen = {}, old; (old = atomicCAS(&r->pair, seen, Pair{seen.first + 1, seen.second + 2})).first != seen.first;)
    seen = old;
  __nv_atomic_sub(&r->balance, 3, __NV_ATOMIC_RELAXED);
  __nv_atomic_min(&r->lowest, -int(threadIdx.x), __NV_ATOMIC_ACQ_REL, __NV_THREAD_SCOPE_DEVICE);
  r->negative = __reduce_add_sync(~0u, -1);
  r->cluster = cooperative_groups::this_cluster().num_blocks();
}

__global__ void poll(Results *r) {
  if (threadIdx.x == 32)
    __nv_atomic_store_n(&r->ready, 7, __NV_ATOMIC_RELEASE);
  for (int turn = 0; threadIdx.x == 0 && turn < 1 << 20 && !r->seen; turn++)
    r->seen = __ldcg(&r->ready);
}

int main() {
  Results *address = nullptr;
  cudaGetSymbolAddress((void **)&address, results);
  update<<<BLOCKS, THREADS>>>(address);
  poll<<<1, THREADS>>>(address);
  Results r = from_device(results);
  EXPECT(r.sums.x == COUNT && r.sums.w == 4 * COUNT);
  EXPECT(r.largest == 63u << 26 && r.swapped == COUNT);
  EXPECT(r.pair.first == COUNT && r.pair.second == 2 * COUNT);
  EXPECT(r.balance == -3 * COUNT && r.lowest == 1 - THREADS);
  EXPECT(r.negative == -32 && r.cluster == 4 && r.seen == 7);
}
