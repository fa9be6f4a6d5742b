extern __device__ int result;
__device__ int scaled(int value) { return 3 * value; }
__global__ void add(int amount) { result += amount; }
void add_five() { add<<<1, 1>>>(5); }
