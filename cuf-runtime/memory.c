// Device, managed and pinned memory: local variables, allocatables and pointers.
#include "runtime.h"

/// flang's numbers for the kinds of memory of a local variable, and for the allocator of a descriptor.
enum { DEVICE_MEMORY = 0, MANAGED_MEMORY = 1, PINNED_MEMORY = 3 };
enum { HEAP_ALLOCATOR, PINNED_ALLOCATOR, DEVICE_ALLOCATOR, MANAGED_ALLOCATOR, UNIFIED_ALLOCATOR };

/// flang's number for a transfer from the device to the host.
enum { TO_HOST = 1 };

typedef void *Copier(void *to, const void *from, size_t size);

int _FortranAAllocatableAllocate(Descriptor *, const Stream *, bool has_stat, const Descriptor *message,
                                 const char *file, int line, Copier *);
int _FortranAPointerAllocate(Descriptor *, bool has_stat, const Descriptor *message, const char *file, int line,
                             Copier *);
int _FortranAAllocatableDeallocate(Descriptor *, bool has_stat, const Descriptor *message, const char *file, int line);
int _FortranAPointerDeallocate(Descriptor *, bool has_stat, const Descriptor *message, const char *file, int line);

/// Fortran::runtime::allocatorRegistry, and its member Register. A program that allocates nothing lacks them.
[[gnu::weak]] extern char registry __asm__("_ZN7Fortran7runtime17allocatorRegistryE");
[[gnu::weak]] void
add_allocator(char *registry, int index, void *allocate(size_t, const Stream *),
              void release(void *)) __asm__("_ZN7Fortran7runtime17AllocatorRegistry8RegisterEiNS0_11Allocator_tE");

/// cudart refuses to allocate no managed bytes.
static int allocate(void **start, size_t size, unsigned memory) {
  size = size ? size : 1;
  if (memory == DEVICE_MEMORY)
    return cudaMalloc(start, size);
  return memory == PINNED_MEMORY ? cudaMallocHost(start, size) : cudaMallocManaged(start, size, cudaMemAttachGlobal);
}

void *FLANG(MemAlloc)(size_t size, unsigned memory, const char *file, int line) {
  void *start;
  check((Place){file, line}, "an allocation", allocate(&start, size, memory));
  return start;
}

void FLANG(MemFree)(void *start, unsigned memory, const char *file, int line) {
  OWN(forget_stream_of)(start);
  check((Place){file, line}, "a deallocation", memory == PINNED_MEMORY ? cudaFreeHost(start) : cudaFree(start));
}

Descriptor *FLANG(AllocDescriptor)(size_t size, const char *file, int line) {
  return FLANG(MemAlloc)(size, MANAGED_MEMORY, file, line);
}
void FLANG(FreeDescriptor)(Descriptor *descriptor, const char *file, int line) {
  FLANG(MemFree)(descriptor, MANAGED_MEMORY, file, line);
}

static int release(void *start) {
  OWN(forget_stream_of)(start);
  return cudaFree(start);
}

void *FLANG(GetDeviceAddress)(void *variable, const char *file, int line) {
  void *address;
  check((Place){file, line}, "finding a device variable", cudaGetSymbolAddress(&address, variable));
  return address;
}

static void *allocate_or_null(size_t size, unsigned memory) {
  void *start;
  return allocate(&start, size, memory) == cudaSuccess ? start : nullptr;
}

static void *allocate_pinned(size_t size, const Stream *) { return allocate_or_null(size, PINNED_MEMORY); }
static void *allocate_device(size_t size, const Stream *) { return allocate_or_null(size, DEVICE_MEMORY); }
static void *allocate_managed(size_t size, const Stream *) { return allocate_or_null(size, MANAGED_MEMORY); }
static void release_pinned(void *start) { cudaFreeHost(start); }
static void release_device(void *start) { release(start); }

void FLANG(RegisterAllocator)(void) {
  if (!add_allocator)
    return;
  add_allocator(&registry, PINNED_ALLOCATOR, allocate_pinned, release_pinned);
  add_allocator(&registry, DEVICE_ALLOCATOR, allocate_device, release_device);
  add_allocator(&registry, MANAGED_ALLOCATOR, allocate_managed, release_device);
  add_allocator(&registry, UNIFIED_ALLOCATOR, allocate_managed, release_device);
}

/// What is allocated keeps the allocator that has to release it.
void OWN(set_allocator)(Descriptor *variable, int allocator) {
  FLANG(RegisterAllocator)();
  if (!variable->start || variable->attribute == ATTRIBUTE_POINTER)
    variable->allocator = allocator;
}

// cudafor's allocations, of a c_devptr.
int OWN(cudaMalloc)(const Descriptor *pointer, size_t size) { return cudaMalloc((void **)pointer->start, size); }
int OWN(cudaMallocManaged)(const Descriptor *pointer, size_t size, unsigned flags) {
  return cudaMallocManaged((void **)pointer->start, size, flags);
}
int OWN(cudaFree)(const Descriptor *pointer) { return release(*(void **)pointer->start); }

// The same of an allocatable, for which cuf-to-ir passes the variable's own descriptor.
static int allocate_elements(Descriptor *array, int64_t count, int allocator, unsigned flags) {
  size_t size;
  if (array->start || __builtin_mul_overflow(count, array->element_size, &size))
    return cudaErrorInvalidValue;
  void *start;
  int error =
      allocator == DEVICE_ALLOCATOR ? cudaMalloc(&start, size ?: 1) : cudaMallocManaged(&start, size ?: 1, flags);
  if (error)
    return error;
  OWN(set_allocator)(array, allocator);
  array->start = start;
  array->dimensions[0] = (Dimension){1, count, array->element_size};
  return cudaSuccess;
}

int OWN(cudaMalloc_array)(Descriptor *array, int64_t count) {
  return allocate_elements(array, count, DEVICE_ALLOCATOR, 0);
}
int OWN(cudaMallocManaged_array)(Descriptor *array, int64_t count, unsigned flags) {
  return allocate_elements(array, count, MANAGED_ALLOCATOR, flags);
}
int OWN(cudaFree_array)(Descriptor *array) {
  int error = release(array->start);
  if (!error)
    array->start = nullptr;
  return error;
}

/// Updates the device's copy of a module variable's descriptor.
void FLANG(SyncGlobalDescriptor)(Descriptor *variable, const char *file, int line) {
  size_t size = sizeof *variable + variable->rank * sizeof(Dimension);
  check((Place){file, line}, "updating a device variable",
        cudaMemcpy(FLANG(GetDeviceAddress)(variable, file, line), variable, size, cudaMemcpyDefault));
}

/// The arguments of an ALLOCATE statement.
typedef struct {
  bool *is_pinned, has_stat;
  const Descriptor *message, *source;
  Place place;
  bool has_device_twin;
} Allocation;

/// For the default values of a derived type.
static void *upload(void *to, const void *from, size_t size) {
  check((Place){}, "initialising a device variable", cudaMemcpy(to, from, size, cudaMemcpyDefault));
  return to;
}

static int try_allocation(Descriptor *variable, Allocation how) {
  Copier *copier = variable->allocator == DEVICE_ALLOCATOR ? upload : memcpy;
  if (variable->attribute == ATTRIBUTE_POINTER)
    return _FortranAPointerAllocate(variable, true, how.message, how.place.file, how.place.line, copier);
  return _FortranAAllocatableAllocate(variable, nullptr, true, how.message, how.place.file, how.place.line, copier);
}

static int run_allocation(Descriptor *variable, Allocation how) {
  enum { OUT_OF_MEMORY = 19 };
  int status = try_allocation(variable, how);
  // It is reported here, and must not be blamed on the next launch.
  int cause = status == OUT_OF_MEMORY ? cudaGetLastError() : cudaSuccess;
  if (status == OUT_OF_MEMORY && variable->allocator == PINNED_ALLOCATOR) {
    variable->allocator = HEAP_ALLOCATOR; // the language asks for pageable memory then
    status = try_allocation(variable, how);
  }
  if (status && !how.has_stat)
    OWN(fail)(how.place, "an allocation",
              status == OUT_OF_MEMORY ? cudaGetErrorString(cause ? cause : cudaErrorMemoryAllocation)
                                      : "the variable is already allocated");
  if (how.is_pinned)
    *how.is_pinned = !status && variable->allocator == PINNED_ALLOCATOR;
  if (!status && how.source)
    OWN(assign)(variable, how.source, how.place);
  if (!status && how.has_device_twin)
    FLANG(SyncGlobalDescriptor)(variable, how.place.file, how.place.line);
  return status;
}

#define ALLOCATE(entry, has_device_twin)                                                                               \
  int FLANG(entry)(Descriptor * variable, const Stream *, bool *is_pinned, bool has_stat, const Descriptor *message,   \
                   const char *file, int line, bool) {                                                                 \
    return run_allocation(variable,                                                                                    \
                          (Allocation){is_pinned, has_stat, message, nullptr, {file, line}, has_device_twin});         \
  }

#define ALLOCATE_FROM_SOURCE(entry, has_device_twin)                                                                   \
  int FLANG(entry)(Descriptor * variable, const Descriptor *source, const Stream *, bool *is_pinned, bool has_stat,    \
                   const Descriptor *message, const char *file, int line, bool) {                                      \
    return run_allocation(variable,                                                                                    \
                          (Allocation){is_pinned, has_stat, message, source, {file, line}, has_device_twin});          \
  }

ALLOCATE(AllocatableAllocate, false)
ALLOCATE(AllocatableAllocateSync, true)
ALLOCATE(PointerAllocate, false)
ALLOCATE(PointerAllocateSync, true)
ALLOCATE_FROM_SOURCE(AllocatableAllocateSource, false)
ALLOCATE_FROM_SOURCE(AllocatableAllocateSourceSync, true)
ALLOCATE_FROM_SOURCE(PointerAllocateSource, false)
ALLOCATE_FROM_SOURCE(PointerAllocateSourceSync, true)

/// flang calls this for module variables, pointers too.
int FLANG(AllocatableDeallocate)(Descriptor *variable, bool has_stat, const Descriptor *message, const char *file,
                                 int line) {
  auto deallocate =
      variable->attribute == ATTRIBUTE_POINTER ? _FortranAPointerDeallocate : _FortranAAllocatableDeallocate;
  int status = deallocate(variable, has_stat, message, file, line);
  if (!status)
    FLANG(SyncGlobalDescriptor)(variable, file, line);
  return status;
}

/// Allocates the left of an assignment anew, with the value of the right, unless it has that shape already.
static bool reallocate(Descriptor *to, const Descriptor *from, unsigned direction, Place place) {
  bool fits = to->start;
  for (int axis = 0; axis < from->rank; axis++)
    fits &= to->dimensions[axis].extent == from->dimensions[axis].extent;
  if (fits || to->attribute != ATTRIBUTE_ALLOCATABLE || to->rank != from->rank || !from->start)
    return false;
  // The right may be a section of the left, so the old elements go last.
  alignas(Descriptor) char room[sizeof(Descriptor) + MAX_RANK * sizeof(Dimension)];
  Descriptor *old = memcpy(room, to, sizeof *to + to->rank * sizeof(Dimension));
  old->has_addendum = false;
  to->start = nullptr;
  OWN(set_allocator)(to, direction != TO_HOST && to->allocator == HEAP_ALLOCATOR ? DEVICE_ALLOCATOR : to->allocator);
  memcpy(to->dimensions, from->dimensions, from->rank * sizeof(Dimension));
  run_allocation(to, (Allocation){.source = from, .place = place});
  if (old->start)
    _FortranAAllocatableDeallocate(old, false, nullptr, place.file, place.line);
  return true;
}

void FLANG(DataTransferDescDesc)(Descriptor *to, const Descriptor *from, unsigned direction, const char *file,
                                 int line) {
  if (!reallocate(to, from, direction, (Place){file, line}))
    OWN(assign)(to, from, (Place){file, line});
}

void FLANG(DataTransferGlobalDescDesc)(Descriptor *to, const Descriptor *from, unsigned direction, const char *file,
                                       int line) {
  const char *before = to->start;
  FLANG(DataTransferDescDesc)(to, from, direction, file, line);
  if (to->start != before)
    FLANG(SyncGlobalDescriptor)(to, file, line);
}
