__managed__ int depth = 2;
extern __managed__ int height;

int height_at_start = height;
__device__ int scaled(int value) { return 3 * value; }
static __global__ void step() { depth += height; }
void deepen() { step<<<1, 1>>>(); }
