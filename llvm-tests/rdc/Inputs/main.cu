// With library.cu, and no managed variable, so that clang and nvcc can build them alone.
__device__ int total = 1;
extern __constant__ int weights[2];
__device__ int scaled(int);
template <class T> __global__ void add(T amount) { total += amount; }
__global__ void own_kernel() { total += scaled(weights[1]); }
void library_start();

int main() {
  own_kernel<<<1, 1>>>();
  add<<<1, 1>>>(100);
  library_start();
}
