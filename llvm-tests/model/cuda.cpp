// The entry points of cudart.
#include "model.h"
#include <cstdlib>
#include <cstring>
#include <unistd.h>
#include <utility>

using namespace model;

namespace {

constexpr int success = 0, not_initialised = 3, no_driver = 35, no_device = 100;
thread_local int last_error;
bool context_active;

/// The driver reads its environment once, and does not survive a fork.
int start_driver() {
  static pid_t owner = getpid();
  static const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  static bool has_device = !visible || *visible;
  return !has_gpu() ? no_driver : getpid() != owner ? not_initialised : has_device ? success : no_device;
}

/// Runs a call that needs the device, and so starts its context.
template <class Body> int on_device(Body body) {
  auto held = lock();
  if (int error = start_driver())
    return last_error = error;
  context_active = true;
  body();
  return success;
}

Module &registering(void *handle) {
  Module &module = Module::from(handle);
  REQUIRE(!module.ended, "module %d: a registration call after __cudaRegisterFatBinaryEnd", module.number);
  return module;
}

char *inside_symbol(const void *symbol, size_t offset) { return static_cast<char *>(symbol_address(symbol)) + offset; }

int primary_context_state(int device, unsigned *flags, int *active) {
  auto held = lock();
  REQUIRE(device == 0, "there is no device %d", device);
  *flags = 0;
  *active = context_active;
  return success;
}

} // namespace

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

int cudaLaunchKernel(const void *stub, Dim grid, Dim block, void **arguments, size_t shared, void *stream) {
  return on_device([&] { launch(stub, grid, block, arguments, shared, stream); });
}
[[gnu::alias("cudaLaunchKernel")]] decltype(cudaLaunchKernel) cudaLaunchKernel_ptsz, __cudaLaunchKernel;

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

int cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset, int direction) {
  return on_device([&] { copy(inside_symbol(symbol, offset), from, size, direction); });
}

int cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset, int direction) {
  return on_device([&] { copy(to, inside_symbol(symbol, offset), size, direction); });
}

int cudaMemcpy(void *to, const void *from, size_t size, int direction) {
  return on_device([&] { copy(to, from, size, direction); });
}

int cudaMalloc(void **start, size_t size) {
  return on_device([&] { *start = allocate(size, Memory::Device); });
}

int cudaMallocManaged(void **start, size_t size, unsigned flags) {
  REQUIRE(flags == 1 || flags == 2, "%u is not a cudaMemAttach flag", flags);
  return on_device([&] { *start = allocate(size, Memory::Managed); });
}

int cudaMallocHost(void **start, size_t size) {
  return on_device([&] { *start = allocate(size, Memory::Pinned); });
}

int cudaFree(void *start) {
  return on_device([&] { release(start, false); });
}

int cudaFreeHost(void *start) {
  return on_device([&] { release(start, true); });
}

int cudaDeviceSynchronize() {
  return on_device([] {});
}

int cudaDeviceReset() {
  return on_device([] {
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

const char *cudaGetErrorString(int error) {
  return error == not_initialised ? "the driver was started before a fork"
         : error                  ? "the model has no GPU"
                                  : "no error";
}
}
