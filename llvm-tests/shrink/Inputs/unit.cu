// A unit whose images take many pages. It throws, because the unwind tables lie behind the device code.
#define JOIN(a, b) a##_##b
#define NAMED(unit, name) JOIN(unit, name)
extern "C" int printf(const char *, ...);

__device__ int NAMED(ENTRY, table)[16384] = {1, 2, 3};
__global__ void NAMED(ENTRY, step)(int index) { NAMED(ENTRY, table)[index]++; }

extern "C" void ENTRY() {
  NAMED(ENTRY, step)<<<1, 1>>>(1);
  try {
    throw 7;
  } catch (int caught) {
    printf("%s caught %d\n", __func__, caught);
  }
}
