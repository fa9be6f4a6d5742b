// The threads of a running kernel, as the instructions that they execute see them.
#pragma once
#include "model.h"

namespace model {

constexpr unsigned warp_size = 32;

/// The special registers, in retarget.cpp's order.
struct Registers {
  Dim thread, block_size, block, grid_size;
};

/// What the threads that met have brought, by their number in the block or the warp. The others have nothing.
using Offers = std::vector<std::optional<uint64_t>>;

unsigned current_lane();
/// The lanes of the current warp that have not ended.
uint32_t live_lanes();
/// Waits for all threads of the block that have not ended. They have to come to the same `place` in the code.
const Offers &meet_block(const void *place, uint64_t offer);
/// The same for the lanes of `mask`, which have to execute the same `instruction` with the same mask.
const Offers &meet_warp(const char *instruction, uint32_t mask, uint64_t offer);
/// Lets other threads run, as this one may be waiting for them in a loop.
void give_way();
/// The driver's memory for a grid's barrier, or null unless the launch is cooperative.
void *grid_workspace();
/// Ends the program unless the kernel may touch these bytes.
void check_access(const void *address, size_t size);

} // namespace model
