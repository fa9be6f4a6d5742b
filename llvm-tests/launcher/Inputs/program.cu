__device__ int total = 5;
__constant__ float weights[4];
template <class T> __global__ void add(T step) { total += step * weights[0]; }
static __global__ void reset() { total = 0; }

void *symbols[] = {&total, weights};

int main() {
  add<<<2, 3>>>(1);
  add<<<1, 1>>>(2.0);
  reset<<<1, 1>>>();
}
