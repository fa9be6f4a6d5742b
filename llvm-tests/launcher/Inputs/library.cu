__managed__ int shared_count = 7;
__device__ int twice(int value) { return 2 * value; }
extern "C" __global__ void in_library() { shared_count++; }
void launch_from_library() { in_library<<<1, 1>>>(); }
