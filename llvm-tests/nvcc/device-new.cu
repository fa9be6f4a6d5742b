// Kernels have `new` and `delete` without an include, also with the headers that --extended-lambda brings in.
// RUN: for compiler in nvcc 'fatlink nvcc'; do
// RUN:   for options in '' --extended-lambda; do $compiler $options -ptx %s -o a.ptx; FileCheck %s < a.ptx; done
// RUN: done
// CHECK-DAG: .extern .func {{.*}}malloc
// CHECK-DAG: .extern .func {{.*}}free
#ifdef __CUDACC_EXTENDED_LAMBDA__
std::function<int(std::pair<int, int>)> callback;
#endif

__global__ void make(int **list, int size) { *list = new int[size]; }
__global__ void drop(int **list) { delete[] *list; }
