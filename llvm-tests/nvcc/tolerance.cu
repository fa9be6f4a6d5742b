// Habits that are undefined in C++ and work with nvcc.
// RUN: for compiler in nvcc 'fatlink nvcc'; do $compiler -w -ptx %s -o a.ptx; FileCheck %s < a.ptx; done
// RUN: fatlink nvcc -w %s -o a; ./a

// CHECK-LABEL: .entry one_for_the_warp
// CHECK: bra
// CHECK: atom.global.add
extern "C" __global__ void one_for_the_warp(int *count, int *out) {
  int first;
  if (threadIdx.x == 0)
    first = atomicAdd(count, 32);
  out[threadIdx.x] = __shfl_sync(~0u, first, 0);
}

// CHECK-LABEL: .entry other_type
// CHECK: ld.global
extern "C" __global__ void other_type(short *halves, int2 *whole, short *out) {
  *halves = 1;
  whole->x = 2;
  *out = *halves;
}

__host__ __device__ int clear(int *out) { *out = 0; }

// CHECK-LABEL: .entry no_return
// CHECK-COUNT-2: st.global
extern "C" __global__ void no_return(int *first, int *second) {
  clear(first);
  *second = 1;
}

int main() {
  int status = 1;
  clear(&status);
  return status;
}
