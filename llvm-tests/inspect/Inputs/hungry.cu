// Kernels that each use one kind of resource.
#define bounds(...) __attribute__((launch_bounds(__VA_ARGS__)))

extern "C" {
__global__ void lean(int *p) { *p = 1; }

__global__ void bounds(128) shares(volatile float *p) {
  __shared__ volatile float tile[256];
  tile[int(p[0])] = p[1];
  p[2] = tile[int(p[3])];
}

__global__ void indexes(volatile float *p) {
  volatile float local[20];
  local[int(p[0])] = p[1];
  p[2] = local[int(p[3])];
}

// 1024 threads leave each too few registers for these values.
__global__ void bounds(1024) spills(volatile float *p) {
  float values[160];
#pragma unroll
  for (int i = 0; i < 160; i++)
    values[i] = p[i];
#pragma unroll
  for (int i = 0; i < 160; i++)
    p[i] = values[159 - i];
}

__device__ __attribute__((noinline)) int recurse(volatile int *p) { return *p ? recurse(p + 1) * recurse(p + 2) : p[3]; }
__global__ void recurses(int *p) { *p = recurse(p); }
}
