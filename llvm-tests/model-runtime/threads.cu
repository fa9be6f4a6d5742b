// The model sees what goes wrong between threads, between host and device, and between streams.
// RUN: through-fatlink a %cuda-full %s
// RUN: clang++ a.o %model -o a
// RUN: run-kernels ./a a.dev.bc | grep -x 'before 0, after 2'
// RUN: export MODEL_KERNELS=./a.kernels.so
// RUN: not ./a barriers 2>&1 | grep 'threads wait at different barriers'
// RUN: not ./a lanes 2>&1 | grep 'lanes of a warp wait for others'
// RUN: for place in stack heap overrun; do not ./a $place 2>&1 | grep "not in the device's memory"; done
// RUN: not --crash ./a peek
#include <cstdio>
#include <string>

__global__ void swap(int *out) {
  __shared__ int cells[2];
  cells[threadIdx.x] = threadIdx.x + 1;
  __syncthreads();
  out[threadIdx.x] = cells[1 - threadIdx.x];
}

__global__ void diverge(volatile int *out) {
  if (threadIdx.x == 0) {
    __syncthreads();
    out[0] = 1;
  } else {
    out[1] = 2;
    __syncthreads();
  }
}

__global__ void strand() { threadIdx.x == 0 ? __syncwarp() : __syncthreads(); }

int main(int count, char **arguments) {
  std::string fault = count > 1 ? arguments[1] : "";
  int on_stack[2], *managed, *device;
  cudaMallocManaged(&managed, sizeof on_stack);
  cudaMalloc(&device, sizeof on_stack);
  if (fault == "barriers")
    diverge<<<1, 2>>>(managed);
  if (fault == "lanes")
    strand<<<1, 2>>>();
  if (fault == "stack" || fault == "heap" || fault == "overrun")
    swap<<<1, 2>>>(fault == "stack" ? on_stack : fault == "heap" ? new int[2] : device + 1);
  if (fault == "peek")
    return *device;

  cudaStream_t stream;
  cudaStreamCreate(&stream);
  *managed = 0;
  swap<<<1, 2, 0, stream>>>(managed);
  int before = *managed;
  cudaStreamSynchronize(stream);
  printf("before %d, after %d\n", before, *managed);
}
