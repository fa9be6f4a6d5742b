// clang's code and the host compiler's share one OpenMP runtime.
// RUN: printf '#include <omp.h>\nint from_gcc() { return omp_get_thread_num(); }' > other.cpp
// RUN: fatlink nvcc -Xcompiler -fopenmp,-flto -c %s other.cpp
// RUN: fatlink nvcc openmp.o other.o -lgomp -run | grep -x 3

#include <omp.h>
#include <stdio.h>

int from_gcc();
__global__ void kernel() {}

int main() {
  int sum = 0;
#pragma omp parallel num_threads(3) reduction(+ : sum)
  sum += from_gcc();
  printf("%d\n", sum);
}
