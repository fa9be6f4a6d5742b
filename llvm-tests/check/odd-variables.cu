// Variables of size 0, const ones and unused instances are registered as clang registers them.
// RUN: for compiler in "%cuda" "%hip"; do for level in -O0 -O2; do
// RUN:   for way in "" -fgpu-rdc "-fgpu-rdc --offload-new-driver"; do
// RUN:     fatlink cc $compiler $level $way -c %s -o a.o 2>&1 | count 0
// RUN:     fatlink cc g++ a.o %model -o a
// RUN:     ./a | FileCheck %s
// RUN:     fatlink inspect a
// RUN:   done
// RUN:   $compiler $level -fgpu-rdc --offload-new-driver -c %s -o stock.o
// RUN:   fatlink stock.o -o link.o
// RUN:   fatlink inspect --variables link.o | grep -E 'variable +0 +200 +nothing'
// RUN: done; done
// CHECK-DAG: variable nothing{{$}}
// CHECK-DAG: variable no_constants constant
// CHECK-DAG: variable _ZL5limit{{.*}} size 4 constant
// CHECK: limit 4
template <class T> struct Pool { static __device__ int used; static __constant__ int capacity; };
template <class T> __device__ int Pool<T>::used;
template <class T> __constant__ int Pool<T>::capacity;
template struct Pool<int>;

__device__ int nothing[0];
__constant__ int no_constants[0];
__constant__ const int limit = 4;
__global__ void k(const int **p) { p[0] = nothing, p[1] = no_constants; }

int main() {
  on_device(nothing), on_device(no_constants);
  printf("limit %d\n", on_device(limit));
}
