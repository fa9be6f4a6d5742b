// The host and a kernel share one variable. clang alone ignores __managed__, and prints 3 twice.
extern "C" int printf(const char *, ...);

__managed__ int tally = 3;

__global__ void add(int amount) { tally += amount; }

int main() {
  printf("before the kernel: %d\n", tally);
  add<<<1, 1>>>(39);
  if (cudaDeviceSynchronize())
    return 1;
  printf("after the kernel: %d\n", tally);
  return tally != 42;
}
