// One kernel, one managed variable and a constructor of the user's. Prints "42 1".
__managed__ int tally = 3;
__global__ void add(int amount) { tally += amount; }
static volatile int constructed;
__attribute__((constructor)) static void construct() { constructed = 1; }

extern "C" int ENTRY() {
  add<<<1, 1>>>(39);
  return printf("%d %d\n", tally, constructed) < 0;
}
