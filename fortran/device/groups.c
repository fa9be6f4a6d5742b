// The procedures of modules/__fatlink_device.CUF: barriers, votes and shuffles.
#include "device.h"

#define PROCEDURE(name) _QM__fatlink_deviceP##name

#define WARP_SIZE 32
#define WHOLE_WARP 0xffffffff

/// clang has no builtins for these registers.
uint32_t workspace_high(void) __asm__("llvm.nvvm.read.ptx.sreg.envreg1");
uint32_t workspace_low(void) __asm__("llvm.nvvm.read.ptx.sreg.envreg2");

void PROCEDURE(sync_threads)(void) { __syncthreads(); }
void PROCEDURE(sync_block)(const void *) { __syncthreads(); }
void PROCEDURE(sync_warp)(const void *) { __nvvm_bar_warp_sync(WHOLE_WARP); }

/// For a cooperative launch the driver supplies a counter, which CUDA C++ uses in the same way: the blocks' additions
/// sum to its top bit.
void PROCEDURE(sync_grid)(const void *) {
  uint64_t workspace = (uint64_t)workspace_high() << 32 | workspace_low();
  if (!workspace)
    __builtin_trap(); // the kernel is not attributes(grid_global)
  __syncthreads();
  if (thread_rank() == 0) {
    const uint32_t top_bit = 1u << 31;
    uint32_t *counter = (uint32_t *)workspace + 1;
    uint32_t blocks =
        __nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_nctaid_y() * __nvvm_read_ptx_sreg_nctaid_z();
    bool is_first = !(__nvvm_read_ptx_sreg_ctaid_x() | __nvvm_read_ptx_sreg_ctaid_y() | __nvvm_read_ptx_sreg_ctaid_z());
    __nvvm_membar_gl();
    uint32_t before = __atomic_fetch_add(counter, is_first ? top_bit - (blocks - 1) : 1, __ATOMIC_RELAXED);
    while (!((before ^ __atomic_load_n(counter, __ATOMIC_RELAXED)) & top_bit)) {
    }
    __nvvm_membar_gl();
  }
  __syncthreads();
}

int32_t PROCEDURE(activemask)(void) { return __nvvm_activemask(); }

/// A predicate is a LOGICAL or an INTEGER, and Fortran wants a name for each.
#define VOTE(name, type)                                                                                               \
  int32_t PROCEDURE(name##_sync_##type)(int32_t mask, int32_t predicate) {                                             \
    return __nvvm_vote_##name##_sync(mask, predicate != 0);                                                            \
  }                                                                                                                    \
  int32_t PROCEDURE(name##_##type)(int32_t predicate) { return PROCEDURE(name##_sync_##type)(WHOLE_WARP, predicate); }

VOTE(all, logical)
VOTE(all, integer)
VOTE(any, logical)
VOTE(any, integer)
VOTE(ballot, logical)
VOTE(ballot, integer)

/// `limit` is the lane of a segment that is not passed, and `first` the number of the first lane.
#define SHUFFLE_OF(mode, limit, first, suffix, T)                                                                      \
  T PROCEDURE(shfl_##mode##_sync_##suffix)(int32_t mask, T value, int32_t lane, const int32_t *width) {                \
    int32_t words[sizeof value / 4], segments = (WARP_SIZE - (width ? *width : WARP_SIZE)) << 8 | limit;               \
    __builtin_memcpy(words, &value, sizeof value);                                                                     \
    for (size_t at = 0; at < sizeof value / 4; at++)                                                                   \
      words[at] = __nvvm_shfl_sync_##mode##_i32(mask, words[at], lane - first, segments);                              \
    __builtin_memcpy(&value, words, sizeof value);                                                                     \
    return value;                                                                                                      \
  }                                                                                                                    \
  T PROCEDURE(shfl_##mode##_##suffix)(T value, int32_t lane, const int32_t *width) {                                   \
    return PROCEDURE(shfl_##mode##_sync_##suffix)(WHOLE_WARP, value, lane, width);                                     \
  }

#define SHUFFLE(mode, limit, first)                                                                                    \
  SHUFFLE_OF(mode, limit, first, i4, int32_t)                                                                          \
  SHUFFLE_OF(mode, limit, first, i8, int64_t)                                                                          \
  SHUFFLE_OF(mode, limit, first, r4, float)                                                                            \
  SHUFFLE_OF(mode, limit, first, r8, double)

SHUFFLE(idx, 31, 1)
SHUFFLE(up, 0, 0)
SHUFFLE(down, 31, 0)
SHUFFLE(bfly, 31, 0)
