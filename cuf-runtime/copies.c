// cudafor's procedures on memory, which count in elements where cudart counts in bytes.
#include "runtime.h"

/// Whether the argument is a c_ptr or a c_devptr. Its descriptor leads to flang's description of its type, which starts
/// with a descriptor of the bindings and one of the name.
static bool is_c_pointer(const Descriptor *argument) {
  if (argument->rank || !argument->has_addendum)
    return false;
  const char *type = *(const char *const *)(argument + 1);
  if (!type)
    return false;
  enum { ADDENDUM_SIZE = 16 };
  const Descriptor *name = (const Descriptor *)(type + sizeof(Descriptor) + sizeof(Dimension) + ADDENDUM_SIZE);
  const char prefix[] = "__builtin_c_";
  return name->element_size >= strlen(prefix) && !memcmp(name->start, prefix, strlen(prefix));
}

static char *address_of(const Descriptor *argument) {
  return is_c_pointer(argument) ? *(char **)argument->start : argument->start;
}

/// The bytes that one of a count stands for.
static size_t unit_of(const Descriptor *first, const Descriptor *second) {
  if (!is_c_pointer(first))
    return first->element_size;
  return is_c_pointer(second) ? 1 : second->element_size;
}

int OWN(cudaMemcpy)(const Descriptor *to, const Descriptor *from, size_t count, const int *) {
  if (!is_contiguous(to) || !is_contiguous(from))
    return cudaErrorInvalidValue;
  size_t size = count * unit_of(to, from);
  Stream stream = OWN(stream_between)(address_of(to), address_of(from));
  if (stream == 0)
    return cudaMemcpy(address_of(to), address_of(from), size, cudaMemcpyDefault);
  int error = cudaMemcpyAsync(address_of(to), address_of(from), size, cudaMemcpyDefault, stream);
  return error ? error : cudaStreamSynchronize(stream);
}

static Stream stream_for(const Descriptor *to, const Descriptor *from, const Stream *given) {
  return given ? *given : OWN(stream_between)(address_of(to), address_of(from));
}

int OWN(copy_async)(const Descriptor *to, const Descriptor *from, size_t count, const Stream *stream) {
  if (!is_contiguous(to) || !is_contiguous(from))
    return cudaErrorInvalidValue;
  return cudaMemcpyAsync(address_of(to), address_of(from), count * unit_of(to, from), cudaMemcpyDefault,
                         stream_for(to, from, stream));
}

int OWN(copy_async_directed)(const Descriptor *to, const Descriptor *from, size_t count, int, const Stream *stream) {
  return OWN(copy_async)(to, from, count, stream);
}

int OWN(copy_2d_async)(const Descriptor *to, size_t to_pitch, const Descriptor *from, size_t from_pitch, size_t width,
                       size_t height, const Stream *stream) {
  size_t unit = unit_of(to, from);
  return cudaMemcpy2DAsync(address_of(to), to_pitch * unit, address_of(from), from_pitch * unit, width * unit, height,
                           cudaMemcpyDefault, stream_for(to, from, stream));
}

int OWN(copy_2d_async_directed)(const Descriptor *to, size_t to_pitch, const Descriptor *from, size_t from_pitch,
                                size_t width, size_t height, int, const Stream *stream) {
  return OWN(copy_2d_async)(to, to_pitch, from, from_pitch, width, height, stream);
}

int OWN(cudaMemcpy2D)(const Descriptor *to, size_t to_pitch, const Descriptor *from, size_t from_pitch, size_t width,
                      size_t height, const int *) {
  int error = OWN(copy_2d_async)(to, to_pitch, from, from_pitch, width, height, nullptr);
  return error ? error : cudaStreamSynchronize(stream_for(to, from, nullptr));
}

int OWN(cudaMemcpyPeer)(const Descriptor *to, int to_device, const Descriptor *from, int from_device, size_t count) {
  if (!is_contiguous(to) || !is_contiguous(from))
    return cudaErrorInvalidValue;
  return cudaMemcpyPeer(address_of(to), to_device, address_of(from), from_device, count * unit_of(to, from));
}

int OWN(cudaMemset)(const Descriptor *to, const Descriptor *value, size_t count) {
  if (!is_contiguous(to) || value->rank)
    return cudaErrorInvalidValue;
  if (is_c_pointer(to))
    return cudaMemsetAsync(address_of(to), (uint8_t)*value->start, count, OWN(stream_of)(address_of(to)));
  struct {
    Descriptor descriptor;
    Dimension dimension;
  } elements = {*to, {1, count, to->element_size}};
  elements.descriptor.rank = 1;
  OWN(assign)(&elements.descriptor, value, (Place){});
  return cudaSuccess;
}

int OWN(cudaMemsetAsync)(const Descriptor *to, const Descriptor *value, size_t count, Stream stream) {
  if (!is_contiguous(to) || value->rank)
    return cudaErrorInvalidValue;
  bool repeats_one_byte = value->type == to->type && !memcmp(value->start, value->start + 1, value->element_size - 1);
  if (is_c_pointer(to) || repeats_one_byte)
    return cudaMemsetAsync(address_of(to), (uint8_t)*value->start, count * unit_of(to, to), stream);
  // cudart has no call for other values, so the host waits for the stream.
  int error = cudaStreamSynchronize(stream);
  return error ? error : OWN(cudaMemset)(to, value, count);
}

/// CUDA 13's cudaMemLocation.
typedef struct {
  int type, id;
} Location;

static Location location_of(int device) {
  enum { ON_DEVICE = 1, ON_HOST = 2 };
  return device < 0 ? (Location){ON_HOST, 0} : (Location){ON_DEVICE, device};
}

static bool takes_locations(void) {
  int version = 0;
  cudaRuntimeGetVersion(&version);
  return version >= 13000;
}

int OWN(cudaMemPrefetchAsync)(const Descriptor *data, size_t count, int device, Stream stream) {
  void *entry = cudaMemPrefetchAsync;
  size_t size = count * unit_of(data, data);
  if (takes_locations())
    return ((int (*)(void *, size_t, Location, unsigned, Stream))entry)(address_of(data), size, location_of(device), 0,
                                                                        stream);
  return ((int (*)(void *, size_t, int, Stream))entry)(address_of(data), size, device, stream);
}

int OWN(cudaMemAdvise)(const Descriptor *data, size_t count, int advice, int device) {
  void *entry = cudaMemAdvise;
  size_t size = count * unit_of(data, data);
  if (takes_locations())
    return ((int (*)(void *, size_t, int, Location))entry)(address_of(data), size, advice, location_of(device));
  return ((int (*)(void *, size_t, int, int))entry)(address_of(data), size, advice, device);
}
