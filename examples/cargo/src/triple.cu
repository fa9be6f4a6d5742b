__managed__ int value;

__global__ void triple() { value *= 3; }

extern "C" int triple_on_gpu(int number) {
  value = number;
  triple<<<1, 1>>>();
  cudaDeviceSynchronize();
  return value;
}
