// Built twice, with a different ENTRY and FACTOR.
template <class T> __global__ void scale(T *p) { *p *= FACTOR; }
static __global__ void private_step(int *p) { *p += FACTOR; }
static __device__ int private_state = FACTOR;
namespace NAME { __global__ void tells_the_images_apart() {} }

extern "C" void ENTRY() {
  int *state = &on_device(private_state);
  scale<<<1, 1>>>(state);
  private_step<<<1, 1>>>(state);
  printf("factor %d gives %d\n", FACTOR, *state);
}
