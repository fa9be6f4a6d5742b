// Host code has the functions that nvcc gives it without an include, with the same results.
// RUN: source %S/Inputs/helpers.sh
// RUN: nvcc -run %s > theirs
// RUN: fatlink nvcc -run %s | diff theirs -
// RUN: fatlink nvcc -run %s -DUSING | FileCheck %s
// CHECK: 1 2 4 3.5 {{.*}} 5 7
// CHECK: 1 0 4 0.5

#include <algorithm>
#include <stdio.h>
#ifdef USING
using namespace std;
#endif

enum { FOUR = 4 };
struct Own {
  int value;
};
template <class T> T max(T *values, int count) { return values[count - 1]; }
Own min(Own a, Own) { return a; }
__host__ __device__ int clamp(int x) { return min(max(x, 0), 1); }
__global__ void kernel(int *x) { *x = clamp(*x) + min(*x, 2u); }

int main() {
  int values[] = {3, 5};
  printf("%d %u %d %g %g %d %d\n", clamp(9), min(-1, 2u), max(FOUR, 3), max(3.5f, 1.0), min(NAN, 1.f),
              max(values, 2), min(Own{7}, Own{6}).value);
  printf("%d %d %zu %g\n", isnan(NAN), isinf(1.0), sizeof(sqrt(1.f)), abs(-0.5));
  printf("%u %lld\n", umin(1, 2), llmax(-1, -2));
}
