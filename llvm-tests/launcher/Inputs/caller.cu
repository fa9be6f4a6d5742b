extern __managed__ int shared_count;
__device__ int twice(int);
void launch_from_library();
extern "C" __global__ void in_caller() { shared_count = twice(shared_count); }

int main() {
  in_caller<<<1, 1>>>();
  launch_from_library();
  printf("count %d\n", shared_count);
  return 0;
}
// CHECK-DAG: module 0: kernel in_caller
// CHECK-DAG: module 0: kernel in_library
// CHECK-DAG: module 0: managed shared_count size 4
// CHECK: launch in_caller
// CHECK: launch in_library
// CHECK: count 7
// CHECK-NOT: module 1
