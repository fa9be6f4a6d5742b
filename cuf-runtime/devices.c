// Starting the device, and asking about it.
#include "runtime.h"

/// cudart starts itself at its first call.
void FLANG(Init)(void) {}

/// A failure shows at the first access to a managed variable.
void FLANG(InitModule)(void *handle) { __cudaInitModule(handle); }

/// Asks the driver about the current device's primary context; a call of the runtime would create it.
bool FLANG(DeviceIsActive)(void) {
  int device, is_active = false;
  unsigned flags;
  int (*get_state)(int device, unsigned *flags, int *is_active) = nullptr;
  if (cudaGetDevice(&device) != cudaSuccess)
    return false;
  cudaGetDriverEntryPointByVersion("cuDevicePrimaryCtxGetState", &get_state, 12000, 0, nullptr);
  if (get_state)
    get_state(device, &flags, &is_active);
  return is_active;
}

int OWN(cudaThreadSynchronize)(void) { return cudaDeviceSynchronize(); }

#define COUNT(array) (sizeof array / sizeof *array)

/// The cudaDeviceAttr behind each component of cudafor's cudaDeviceProp, line by line.
static const uint8_t size_attributes[] = {
    8,  9,   11, 14, 81, // sharedMemPerBlock...
    97, 111,             // sharedMemPerBlockOptin...
};
static const uint8_t number_attributes[] = {
    1,   2,  3,  4,   5,  6,  7,  10, 12, 13, // maxThreadsPerBlock...
    15,  16, 17, 18,  19,                     // deviceOverlap...
    20,  31, 32, 33,  34, 35, 36,             // computeMode...
    37,  38, 39, 40,  41,                     // memoryBusWidth...
    50,  75, 76, 78,  79, 80,                 // pciDomainID...
    82,  83, 84, 85,                          // regsPerMultiprocessor...
    86,  87, 88,                              // hostNativeAtomicSupported...
    89,  90, 95, 106,                         // concurrentManagedAccess...
    108,                                      // persistingL2CacheMaxSize
};

typedef struct {
  char name[256];
  int64_t total_memory, sizes[COUNT(size_attributes)];
  int32_t numbers[COUNT(number_attributes)];
} Properties;

/// How cudart's cudaDeviceProp starts in every version, and room for the rest.
typedef struct {
  char name[256], identifiers[32];
  size_t total_memory;
  char rest[4096];
} CudartProperties;

int _QMcudaforPcudagetdeviceproperties(Properties *properties, int device) {
  CudartProperties known = {};
  *properties = (Properties){};
  int error = cudaGetDeviceProperties(&known, device);
  memset(properties->name, ' ', sizeof properties->name);
  memcpy(properties->name, known.name, strnlen(known.name, sizeof known.name));
  properties->total_memory = known.total_memory;
  for (size_t index = 0; !error && index < COUNT(size_attributes); index++) {
    int size = 0;
    error = cudaDeviceGetAttribute(&size, size_attributes[index], device);
    properties->sizes[index] = size;
  }
  for (size_t index = 0; !error && index < COUNT(number_attributes); index++)
    error = cudaDeviceGetAttribute(&properties->numbers[index], number_attributes[index], device);
  return error;
}
