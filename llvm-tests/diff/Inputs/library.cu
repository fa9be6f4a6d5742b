// Macros make the versions of a library that the tests compare.
#ifndef VALUE
#define VALUE 1
#endif
#ifndef INITIAL
#define INITIAL 5
#endif
#ifndef FACTOR
#define FACTOR 1.2345678901234
#endif
#ifndef LIVE
#define LIVE 4
#endif
#ifndef HELPER
#define HELPER 3
#endif

#ifdef EXTRA
__global__ void extra(volatile int *p) {
  while (*p)
    p[1] = p[2];
}
#endif

__device__ int counter = INITIAL;
__device__ __attribute__((noinline)) int helper(volatile int *p) { return *p * HELPER; }

__global__ void store(int *p) { *p = VALUE; }
__global__ void scale(double *p) { *p *= FACTOR; }
__global__ void calls(int *p) { counter += helper(p); }

__global__ void __attribute__((launch_bounds(1024))) reverse(volatile float *p) {
  float values[LIVE];
#pragma unroll
  for (int i = 0; i < LIVE; i++)
    values[i] = p[i];
#pragma unroll
  for (int i = 0; i < LIVE; i++)
    p[i] = values[LIVE - 1 - i];
}

static __device__ int own = 2;
namespace {
__global__ void anonymous(volatile int *p) {
  while (*p)
    p[1] = own++;
}
} // namespace
static __global__ void local(int *p) { *p = own; }
void launch() {
  anonymous<<<1, 1>>>(nullptr);
  local<<<1, 1>>>(nullptr);
}

#ifdef HOST
int more_host_code() { return 7; }
#endif
