// cudart's registration, its context and its errors.
#include "cuda.h"
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>
#include <utility>

using namespace model;

namespace {

thread_local int last_error;
bool context_active;

/// The driver reads its environment once, and does not survive a fork.
int start_driver() {
  static pid_t owner = getpid();
  static const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  static bool has_device = !visible || *visible;
  return !has_gpu() ? no_driver : getpid() != owner ? not_initialised : has_device ? success : no_device;
}

Module &registering(void *handle) {
  Module &module = Module::from(handle);
  REQUIRE(!module.ended, "module %d: a registration call after __cudaRegisterFatBinaryEnd", module.number);
  return module;
}

int primary_context_state(int device, unsigned *flags, int *active) {
  auto held = lock();
  REQUIRE(device == 0, "there is no device %d", device);
  *flags = 0;
  *active = context_active;
  return success;
}

[[gnu::destructor]] void print_counts() {
  if (getenv("MODEL_COUNTS"))
    printf("model: %zu allocations, %zu releases, %zu copies, %zu atomics\n", counts.allocations, counts.releases,
           counts.copies, counts.atomics);
}

} // namespace

int model::report(int error) { return last_error = error; }

int model::start_device() {
  if (int error = start_driver())
    return report(error);
  context_active = true;
  return success;
}

extern "C" {

void *__cudaRegisterFatBinary(const Wrapper *wrapper) {
  auto held = lock();
  // Version 2 is what nvcc's device link writes.
  REQUIRE(wrapper->magic == 0x466243b1 && wrapper->version == (wrapper->prelinked ? 2 : 1), "not a CUDA wrapper");
  return Module::open(read_fatbin(wrapper->image));
}

void __cudaRegisterFunction(void *handle, void *stub, const char *name, const char *again, int limit, void *a, void *b,
                            void *c, void *d, void *e) {
  auto held = lock();
  register_kernel(&registering(handle), stub, name, again, limit, {a, b, c, d, e});
}

void __cudaRegisterVar(void *handle, void *shadow, const char *name, const char *again, int external, size_t size,
                       int constant, int global) {
  auto held = lock();
  register_variable(&registering(handle), shadow, name, again, external, size, constant, global);
}

void __cudaRegisterManagedVar(void *handle, void **slot, const char *name, const char *again, int external, size_t size,
                              int constant, int global) {
  auto held = lock();
  Module &module = registering(handle);
  REQUIRE(!strcmp(name, again) && !external && !constant && !global, "wrong arguments for %s", name);
  REQUIRE(!*slot || find(slot), "the slot of %s does not start null", name);
  module.add(Kind::Managed, slot, name, size, module.initialised ? " too late" : "").is_late = module.initialised;
}

void __cudaRegisterFatBinaryEnd(void *handle) {
  auto held = lock();
  Module &module = registering(handle);
  module.ended = true;
  module.log("end");
}

char __cudaInitModule(void *handle) {
  auto held = lock();
  Module &module = Module::from(handle);
  module.log(has_gpu() ? "init" : "init fails");
  return success == on_device([&] {
           if (!std::exchange(module.initialised, true))
             module.set_managed_pointers();
         });
}

void __cudaUnregisterFatBinary(void *handle) {
  auto held = lock();
  Module &module = Module::from(handle);
  REQUIRE(module.ended, "module %d: __cudaRegisterFatBinaryEnd was never called", module.number);
  module.close();
}

int __cudaPushCallConfiguration(Dim grid, Dim block, size_t shared, void *stream) {
  push_configuration(grid, block, shared, stream);
  return success;
}

int __cudaPopCallConfiguration(Dim *grid, Dim *block, size_t *shared, void **stream) {
  pop_configuration(grid, block, shared, stream);
  return success;
}

// nvcc 13's stubs look the kernel up first.
int __cudaGetKernel(const void **kernel, const void *stub) {
  *kernel = stub;
  return success;
}

int cudaGetSymbolAddress(void **address, const void *symbol) {
  return on_device([&] { *address = symbol_address(symbol); });
}

int cudaGetSymbolSize(size_t *size, const void *symbol) {
  return on_device([&] { symbol_address(symbol, size); });
}

int cudaDeviceSynchronize() { return on_device(finish_all_streams); }

int cudaDeviceReset() {
  return on_device([] {
    finish_all_streams();
    context_active = false;
    Module::reload_all();
  });
}

int cudaGetDevice(int *device) {
  *device = 0;
  return has_gpu() ? success : last_error = no_driver;
}

int cudaGetDriverEntryPointByVersion(const char *name, void **entry, unsigned, unsigned long long, int *status) {
  REQUIRE(!strcmp(name, "cuDevicePrimaryCtxGetState"), "the model has no %s", name);
  if (!has_gpu())
    return last_error = no_driver;
  *entry = reinterpret_cast<void *>(primary_context_state);
  if (status)
    *status = 0;
  return success;
}

int cudaGetLastError() { return std::exchange(last_error, success); }

int cudaPeekAtLastError() { return last_error; }

const char *cudaGetErrorString(int error) {
  switch (error) {
  case success:
    return "no error";
  case invalid_value:
    return "invalid argument";
  case out_of_memory:
    return "out of memory";
  case invalid_configuration:
    return "invalid configuration argument";
  case invalid_device:
    return "invalid device ordinal";
  case not_initialised:
    return "the driver was started before a fork";
  case no_driver:
  case no_device:
    return "the model has no GPU";
  default:
    return "the model has no text for this error";
  }
}
}
