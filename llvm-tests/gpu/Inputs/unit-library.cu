__managed__ int depth = 2;
static __device__ int own = 100;
__device__ int scaled(int value) { return 3 * value; }
static __global__ void step() { depth += own++; }
void deepen() { step<<<1, 1>>>(); }
