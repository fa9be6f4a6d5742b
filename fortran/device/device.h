// The device library: what lowered CUDA Fortran calls on the GPU. cuf-to-ir links in the parts that a unit uses.
#pragma once
#include <flang/ISO_Fortran_binding.h>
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

static inline int64_t element_count(const CFI_cdesc_t *array) {
  int64_t count = 1;
  for (int axis = 0; axis < array->rank; axis++)
    count *= array->dim[axis].extent;
  return count;
}

/// `index` counts from 0, in array element order.
static inline char *element_at(const CFI_cdesc_t *array, int64_t index) {
  char *element = array->base_addr;
  for (int axis = 0; axis < array->rank; index /= array->dim[axis++].extent)
    element += index % array->dim[axis].extent * array->dim[axis].sm;
  return element;
}

int vprintf(const char *format, void *arguments);
