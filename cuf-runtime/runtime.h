// The runtime of CUDA Fortran, on cudart and flang's ordinary runtime.
//
// build.rs compiles it to bitcode, and fatlink links what an object uses into that object. Every name that is not
// static is merged with its copies in other objects, and so has a prefix.
#pragma once
#include "cudart.h"
#include <stdlib.h>
#include <string.h>

/// An entry that flang calls, with the type that flang/Runtime/CUDA gives it.
#define FLANG(name) _FortranACUF##name
/// An entry that only cuf-to-ir or its modules call, or that the files here share.
#define OWN(name) __fatlink_cuf_##name

enum { MAX_RANK = 15 };
enum { ATTRIBUTE_POINTER = 1, ATTRIBUTE_ALLOCATABLE = 2 };

typedef struct {
  int64_t lower, extent, stride; // the stride is in bytes
} Dimension;

/// CFI_cdesc_t of flang's ISO_Fortran_binding.h.
typedef struct {
  char *start;
  size_t element_size;
  int version;
  uint8_t rank;
  int8_t type;
  uint8_t attribute;
  uint8_t has_addendum : 1, allocator : 3;
  Dimension dimensions[];
} Descriptor;

/// The statement that an entry was called for.
typedef struct {
  const char *file;
  int line;
} Place;

[[noreturn]] void OWN(fail)(Place place, const char *action, const char *reason);

/// Stops the program unless `error` is cudaSuccess.
static inline void check(Place place, const char *action, int error) {
  if (error != cudaSuccess)
    OWN(fail)(place, action, cudaGetErrorString(error));
}

static inline size_t element_count(const Descriptor *array) {
  size_t count = 1;
  for (int axis = 0; axis < array->rank; axis++)
    count *= array->dimensions[axis].extent;
  return count;
}

static inline bool is_contiguous(const Descriptor *array) {
  int64_t expected = array->element_size;
  for (int axis = 0; axis < array->rank; expected *= array->dimensions[axis++].extent)
    if (array->dimensions[axis].stride != expected && array->dimensions[axis].extent != 1)
      return element_count(array) == 0;
  return true;
}

/// `*stream`, or if that is null the calling thread's default stream.
Stream OWN(stream_or_default)(const Stream *stream);
/// The stream that the user has tied to the variable at `address`, or else the default stream.
Stream OWN(stream_of)(const void *address);
/// The same for a copy between two variables.
Stream OWN(stream_between)(const void *to, const void *from);
void OWN(forget_stream_of)(const void *address);

/// `to = from`, where each may be on the host or the device, and `from` may be a scalar. Returns when it is done.
void OWN(assign)(const Descriptor *to, const Descriptor *from, Place place);

/// Converts one element between numeric types, kinds of LOGICAL, or lengths of text. False if there is no such way.
bool OWN(convert)(char *to, const Descriptor *to_type, const char *from, const Descriptor *from_type);
