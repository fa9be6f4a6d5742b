__device__ float blend(float a, float b) { return a * b + a; }
__global__ void other() {}
