// What the entry points of cudart share.
#pragma once
#include "model.h"

namespace model {

constexpr int success = 0, invalid_value = 1, out_of_memory = 2, not_initialised = 3, invalid_configuration = 9,
              invalid_pitch = 12, no_driver = 35, no_device = 100, invalid_device = 101, invalid_handle = 400,
              not_ready = 600, too_large_to_cooperate = 720;

/// The modelled GPU.
constexpr unsigned processors = 4, threads_per_processor = 2048, blocks_per_processor = 32, largest_block = 1024;
constexpr unsigned usual_shared_memory = 48 << 10, most_shared_memory = 163 << 10;

/// Sets the last error, and returns it.
int report(int error);

/// Starts the device's context, or reports why not.
int start_device();

/// Runs a call that needs the device.
template <class Body> int on_device(Body body) {
  auto held = lock();
  if (int error = start_device())
    return error;
  body();
  return success;
}

} // namespace model
