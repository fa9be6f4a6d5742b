// The device library: what lowered CUDA Fortran calls on the GPU. cuf-to-ir links in the parts that a unit uses.
#pragma once
#include <stddef.h>
#include <stdint.h>

#define SHARED __attribute__((address_space(3), loader_uninitialized))

/// The thread's number in its block, from 0.
static inline unsigned thread_rank(void) {
  unsigned row = __nvvm_read_ptx_sreg_tid_z() * __nvvm_read_ptx_sreg_ntid_y() + __nvvm_read_ptx_sreg_tid_y();
  return row * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x();
}

static inline unsigned block_size(void) {
  return __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_ntid_y() * __nvvm_read_ptx_sreg_ntid_z();
}

int vprintf(const char *format, void *arguments);
