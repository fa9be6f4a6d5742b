// The work on arrays that flang leaves to its runtime.
#include "device.h"

double __nv_hypot(double, double);

static void copy_elements(const CFI_cdesc_t *to, const CFI_cdesc_t *from) {
  for (int64_t index = 0; index < element_count(from); index++)
    __builtin_memcpy(element_at(to, index), element_at(from, index), from->elem_len);
}

bool _FortranAIsContiguous(const CFI_cdesc_t *array) {
  int64_t expected = array->elem_len;
  for (int axis = 0; axis < array->rank; expected *= array->dim[axis++].extent)
    if (array->dim[axis].sm != expected && array->dim[axis].extent != 1)
      return element_count(array) == 0;
  return true;
}

/// Packs a section for a dummy argument that has to be contiguous.
[[gnu::noinline]] void _FortranACopyInAssign(CFI_cdesc_t *packed, const CFI_cdesc_t *array, const char *, int) {
  __builtin_memcpy(packed, array, sizeof *array + array->rank * sizeof(CFI_dim_t));
  int64_t size = array->elem_len;
  for (int axis = 0; axis < array->rank; size *= array->dim[axis++].extent)
    packed->dim[axis].sm = size;
  packed->base_addr = __builtin_malloc(size);
  copy_elements(packed, array);
}

/// `array` is null if the procedure cannot have changed its argument.
[[gnu::noinline]] void _FortranACopyOutAssign(const CFI_cdesc_t *array, const CFI_cdesc_t *packed, const char *, int) {
  if (array)
    copy_elements(array, packed);
  __builtin_free(packed->base_addr);
}

/// The square of a REAL(4) cannot overflow a REAL(8).
float _FortranANorm2_4(const CFI_cdesc_t *array, const char *, int, int) {
  double sum = 0;
  for (int64_t index = 0; index < element_count(array); index++) {
    double element = *(const float *)element_at(array, index);
    sum += element * element;
  }
  return __builtin_sqrt(sum);
}

double _FortranANorm2_8(const CFI_cdesc_t *array, const char *, int, int) {
  double norm = 0;
  for (int64_t index = 0; index < element_count(array); index++)
    norm = __nv_hypot(norm, *(const double *)element_at(array, index));
  return norm;
}

/// The caller frees the result. Once this is inlined, LLVM keeps a small one in registers.
[[gnu::always_inline]] void _FortranATransfer(CFI_cdesc_t *result, const CFI_cdesc_t *source, const CFI_cdesc_t *mold,
                                              const char *, int) {
  size_t size = element_count(source) * source->elem_len, unit = mold->elem_len;
  size_t count = result->rank == 0 ? 1 : unit == 0 ? 0 : (size + unit - 1) / unit;
  // The result may be shorter than the source, or longer.
  char *bytes = __builtin_malloc(size > count * unit ? size : count * unit);
  for (int64_t index = 0; index < element_count(source); index++)
    __builtin_memcpy(bytes + index * source->elem_len, element_at(source, index), source->elem_len);
  result->base_addr = bytes;
  result->elem_len = unit;
  if (result->rank == 1)
    result->dim[0] = (CFI_dim_t){1, count, unit};
}
