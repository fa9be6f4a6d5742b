// The conversions of intrinsic assignment, for a transfer between different types.
#include "runtime.h"

/// The CFI_type_t of each type, as flang uses them.
enum { INTEGER_1 = 7, INTEGER_2, INTEGER_4, INTEGER_8, LOGICAL_2 = 13, LOGICAL_4, LOGICAL_8 };
enum { REAL_4 = 27, REAL_8, REAL_10, COMPLEX_4 = 34, COMPLEX_8, COMPLEX_10, LOGICAL_1 = 39, CHARACTER };

/// It holds every value of the others exactly.
typedef long double _Complex Widest;

#define EACH_TYPE(CASE)                                                                                                \
  CASE(INTEGER_1, int8_t);                                                                                             \
  CASE(INTEGER_2, int16_t);                                                                                            \
  CASE(INTEGER_4, int32_t);                                                                                            \
  CASE(INTEGER_8, int64_t);                                                                                            \
  CASE(LOGICAL_1, int8_t);                                                                                             \
  CASE(LOGICAL_2, int16_t);                                                                                            \
  CASE(LOGICAL_4, int32_t);                                                                                            \
  CASE(LOGICAL_8, int64_t);                                                                                            \
  CASE(REAL_4, float);                                                                                                 \
  CASE(REAL_8, double);                                                                                                \
  CASE(REAL_10, long double);                                                                                          \
  CASE(COMPLEX_4, float _Complex);                                                                                     \
  CASE(COMPLEX_8, double _Complex);                                                                                    \
  CASE(COMPLEX_10, Widest)

#define READ(code, T)                                                                                                  \
  case code:                                                                                                           \
    value = *(const T *)from;                                                                                          \
    break
#define WRITE(code, T)                                                                                                 \
  case code:                                                                                                           \
    *(T *)to = (T)value;                                                                                               \
    return true

bool OWN(convert)(char *to, const Descriptor *to_type, const char *from, const Descriptor *from_type) {
  if (to_type->type == CHARACTER && from_type->type == CHARACTER) {
    memset(to, ' ', to_type->element_size);
    memcpy(to, from, to_type->element_size < from_type->element_size ? to_type->element_size : from_type->element_size);
    return true;
  }
  Widest value;
  switch (from_type->type) {
    EACH_TYPE(READ);
  default:
    return false;
  }
  switch (to_type->type) {
    EACH_TYPE(WRITE);
  default:
    return false;
  }
}
