// How the threads of a kernel loop hand over their results. All threads of a block call these together.
#include "device.h"

#define MAX_BLOCK_SIZE 1024

static SHARED int64_t scratch[MAX_BLOCK_SIZE];

#define ADD(a, b) ((a) + (b))
#define MULTIPLY(a, b) ((a) * (b))
#define MAX(a, b) ((b) > (a) ? (b) : (a))
#define MIN(a, b) ((b) < (a) ? (b) : (a))
#define AND(a, b) ((a) & (b))
#define OR(a, b) ((a) | (b))
#define XOR(a, b) ((a) ^ (b))

/// Combines `value` across the block, whatever its size, and leaves the result in `value` of every thread.
#define COMBINE_IN_BLOCK(T, COMBINE, value)                                                                            \
  do {                                                                                                                 \
    __attribute__((address_space(3))) T *values = (__attribute__((address_space(3))) T *)scratch;                      \
    unsigned rank = thread_rank();                                                                                     \
    values[rank] = value;                                                                                              \
    __syncthreads();                                                                                                   \
    for (unsigned left = block_size(); left > 1; left -= left / 2) {                                                   \
      if (rank < left / 2)                                                                                             \
        values[rank] = COMBINE(values[rank], values[rank + left - left / 2]);                                          \
      __syncthreads();                                                                                                 \
    }                                                                                                                  \
    value = values[0];                                                                                                 \
    __syncthreads();                                                                                                   \
  } while (false)

#define BY_INSTRUCTION(T, name, COMBINE) __atomic_fetch_##name(result, value, __ATOMIC_RELAXED)

#define BY_EXCHANGE(T, name, COMBINE)                                                                                  \
  T old = *(volatile T *)result, combined;                                                                             \
  do                                                                                                                   \
    combined = COMBINE(old, value);                                                                                    \
  while (!__atomic_compare_exchange(result, &old, &combined, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))

/// One atomic update for each block.
#define REDUCTION(name, suffix, T, COMBINE, UPDATE)                                                                    \
  void __fatlink_cuf_reduce_##name##_##suffix(T *result, const T *own) {                                               \
    T value = *own;                                                                                                    \
    COMBINE_IN_BLOCK(T, COMBINE, value);                                                                               \
    if (thread_rank() == 0) {                                                                                          \
      UPDATE(T, name, COMBINE);                                                                                        \
    }                                                                                                                  \
  }

#define ARITHMETIC(suffix, T, UPDATE_EXTREME)                                                                          \
  REDUCTION(add, suffix, T, ADD, BY_INSTRUCTION)                                                                       \
  REDUCTION(multiply, suffix, T, MULTIPLY, BY_EXCHANGE)                                                                \
  REDUCTION(max, suffix, T, MAX, UPDATE_EXTREME)                                                                       \
  REDUCTION(min, suffix, T, MIN, UPDATE_EXTREME)

#define INTEGER(bits)                                                                                                  \
  ARITHMETIC(i##bits, int##bits##_t, BY_INSTRUCTION)                                                                   \
  REDUCTION(and, i##bits, int##bits##_t, AND, BY_INSTRUCTION)                                                          \
  REDUCTION(or, i##bits, int##bits##_t, OR, BY_INSTRUCTION)                                                            \
  REDUCTION(xor, i##bits, int##bits##_t, XOR, BY_INSTRUCTION)

INTEGER(8)
INTEGER(16)
INTEGER(32)
INTEGER(64)
ARITHMETIC(f32, float, BY_EXCHANGE)
ARITHMETIC(f64, double, BY_EXCHANGE)

/// What the runtime puts behind a scalar that it lends to the device. It starts as zeros.
typedef struct {
  int64_t iteration;
  int32_t is_locked;
} LastWrite;

/// Keeps the value of the thread whose write came last. Iterations count from 1, and 0 stands for no write.
void __fatlink_cuf_keep_last(volatile char *result, const char *own, size_t size, int64_t iteration) {
  int64_t last_in_block = iteration;
  COMBINE_IN_BLOCK(int64_t, MAX, last_in_block);
  if (iteration == 0 || iteration != last_in_block)
    return;
  volatile LastWrite *last = (volatile LastWrite *)(result + __builtin_align_up(size, alignof(LastWrite)));
  if (iteration < last->iteration)
    return;
  while (__atomic_exchange_n(&last->is_locked, true, __ATOMIC_RELAXED)) {
  }
  __nvvm_membar_gl();
  if (iteration > last->iteration) {
    last->iteration = iteration;
    for (size_t at = 0; at < size; at++)
      result[at] = own[at];
  }
  __nvvm_membar_gl();
  last->is_locked = false;
}
