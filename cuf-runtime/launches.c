// Launches of kernels and kernel loops.
#include "runtime.h"

enum { AXES = 3, WARP_SIZE = 32 };

/// flang's spelling of a grid of `*`.
enum { ANY_GRID = -1 };

static int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }
static int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// An extent that does not fit becomes one that cudart refuses.
static Dim3 to_dim3(const int64_t extents[AXES]) {
  unsigned narrow[AXES];
  for (int axis = 0; axis < AXES; axis++)
    narrow[axis] = extents[axis] < 0 || extents[axis] > UINT32_MAX ? 0 : extents[axis];
  return (Dim3){narrow[0], narrow[1], narrow[2]};
}

/// How many blocks of a kernel the device can run at once, or 0 after an error.
static int64_t resident_blocks(const void *kernel, const int64_t block[AXES], size_t shared) {
  int device, processors, blocks;
  bool failed = cudaGetDevice(&device) || cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device) ||
                cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, block[0] * block[1] * block[2], shared);
  return failed ? 0 : (int64_t)processors * blocks;
}

/// A failure is left for cudaGetLastError.
static void launch(typeof(cudaLaunchKernel) start, const void *kernel, int64_t grid[AXES], const int64_t block[AXES],
                   const Stream *stream, size_t shared, void **arguments) {
  for (int axis = 0; axis < AXES; axis++) {
    if (grid[axis] != ANY_GRID)
      continue;
    int64_t others = max(1, grid[(axis + 1) % AXES]) * max(1, grid[(axis + 2) % AXES]);
    grid[axis] = max(1, resident_blocks(kernel, block, shared) / others);
  }
  start(kernel, to_dim3(grid), to_dim3(block), arguments, shared, OWN(stream_or_default)(stream));
}

void FLANG(LaunchKernel)(const void *kernel, int64_t grid_x, int64_t grid_y, int64_t grid_z, int64_t block_x,
                         int64_t block_y, int64_t block_z, const Stream *stream, uint32_t shared, void **arguments,
                         void **) {
  launch(cudaLaunchKernel, kernel, (int64_t[]){grid_x, grid_y, grid_z}, (int64_t[]){block_x, block_y, block_z}, stream,
         shared, arguments);
}

void FLANG(LaunchCooperativeKernel)(const void *kernel, int64_t grid_x, int64_t grid_y, int64_t grid_z, int64_t block_x,
                                    int64_t block_y, int64_t block_z, const Stream *stream, uint32_t shared,
                                    void **arguments, void **) {
  launch(cudaLaunchCooperativeKernel, kernel, (int64_t[]){grid_x, grid_y, grid_z},
         (int64_t[]){block_x, block_y, block_z}, stream, shared, arguments);
}

/// What cuf-to-ir knows of a kernel loop. fortran/passes/KernelLoops.cpp shows the kernel.
typedef struct {
  int64_t rank;
  /// Whether a thread goes on to further iterations, so that any grid will do.
  int64_t is_strided;
  int64_t counts[AXES], grid[AXES], block[AXES]; // 0 stands for `*`
} LoopPlan;

static const int64_t largest_grid[AXES] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

/// Whole warps along x, for coalesced accesses. The other axes get what a short x leaves.
static void choose_block(LoopPlan *plan) {
  int64_t room = 128;
  for (int axis = 0; axis < AXES; axis++) {
    if (axis >= plan->rank)
      plan->block[axis] = plan->grid[axis] = 1;
    room /= max(1, plan->block[axis]);
  }
  for (int axis = 0; axis < AXES; axis++) {
    if (plan->block[axis])
      continue;
    int64_t useful = axis == 0 ? divide_up(plan->counts[0], WARP_SIZE) * WARP_SIZE : plan->counts[axis];
    plan->block[axis] = max(1, min(room, useful));
    room /= plan->block[axis];
  }
}

static void choose_grid(LoopPlan *plan, const void *kernel) {
  // Each block of a strided loop may end in an atomic update, so there are no more than fill the device.
  int64_t room = plan->is_strided ? resident_blocks(kernel, plan->block, 0) : 0;
  for (int axis = 0; axis < AXES; axis++) {
    int64_t needed = divide_up(plan->counts[axis], plan->block[axis]);
    if (!plan->is_strided)
      plan->grid[axis] = needed;
    else if (!plan->grid[axis])
      plan->grid[axis] = max(1, min(min(needed, room), largest_grid[axis]));
    room /= max(1, plan->grid[axis]);
  }
}

/// A failure is left for cudaGetLastError, and the loop's scalars then keep their values.
void OWN(launch_loop)(const void *kernel, LoopPlan *plan, const Stream *stream, void **arguments) {
  if (!plan->counts[0] || !plan->counts[1] || !plan->counts[2])
    return;
  choose_block(plan);
  choose_grid(plan, kernel);
  int64_t step_y = plan->is_strided ? max(1, plan->grid[1]) : largest_grid[1];
  int64_t step_z = plan->is_strided ? max(1, plan->grid[2]) : largest_grid[2];
  for (int64_t z = 0; z == 0 || z < plan->grid[2]; z += step_z) {
    for (int64_t y = 0; y == 0 || y < plan->grid[1]; y += step_y) {
      *(uint32_t *)arguments[0] = y;
      *(uint32_t *)arguments[1] = z;
      Dim3 grid = to_dim3((int64_t[]){plan->grid[0], min(step_y, plan->grid[1] - y), min(step_z, plan->grid[2] - z)});
      if (cudaLaunchKernel(kernel, grid, to_dim3(plan->block), arguments, 0, OWN(stream_or_default)(stream)))
        return;
    }
  }
}

/// Room behind a lent scalar for `LastWrite` of fortran/device/reduce.c, and its alignment.
enum { BOOKKEEPING = 24 };

/// Copies a host scalar to the device, for a kernel loop to leave a result in. An absent one is null.
void *OWN(lend)(const void *scalar, size_t size, const Stream *stream, const char *file, int line) {
  Place place = {file, line};
  char initial[size + BOOKKEEPING];
  memset(initial, 0, sizeof initial);
  if (scalar)
    memcpy(initial, scalar, size);
  void *copy;
  check(place, "a kernel loop", cudaMalloc(&copy, sizeof initial));
  // cudart has read pageable memory when this returns.
  check(place, "a kernel loop",
        cudaMemcpyAsync(copy, initial, sizeof initial, cudaMemcpyDefault, OWN(stream_or_default)(stream)));
  return copy;
}

void OWN(take_back)(void *scalar, void *copy, size_t size, const Stream *stream, const char *file, int line) {
  Place place = {file, line};
  char result[size];
  check(place, "a kernel loop", cudaMemcpyAsync(result, copy, size, cudaMemcpyDefault, OWN(stream_or_default)(stream)));
  check(place, "a kernel loop", cudaStreamSynchronize(OWN(stream_or_default)(stream)));
  check(place, "a kernel loop", cudaFree(copy));
  // A dummy argument that no iteration has assigned may be a constant.
  if (scalar && memcmp(scalar, result, size))
    memcpy(scalar, result, size);
}

// The same for a scalar on the device.

void *OWN(lend_from_device)(const void *scalar, size_t size, const Stream *stream, const char *file, int line) {
  void *copy = OWN(lend)(nullptr, size, stream, file, line);
  check((Place){file, line}, "a kernel loop",
        cudaMemcpyAsync(copy, scalar, size, cudaMemcpyDefault, OWN(stream_or_default)(stream)));
  return copy;
}

void OWN(take_back_to_device)(void *scalar, void *copy, size_t size, const Stream *stream, const char *file, int line) {
  check((Place){file, line}, "a kernel loop",
        cudaMemcpyAsync(scalar, copy, size, cudaMemcpyDefault, OWN(stream_or_default)(stream)));
  OWN(take_back)(nullptr, copy, size, stream, file, line);
}
