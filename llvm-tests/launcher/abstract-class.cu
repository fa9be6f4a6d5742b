// The table of an abstract class names a function that no library defines for a GPU.
// RUN: not %cuda -c %s 2>&1 | grep __cxa_pure_virtual
// RUN: fatlink cc %cuda -c %s
// RUN: fatlink cc %cuda -fgpu-rdc %s %model -o program
// RUN: ./program | grep 'launch measure'

struct Shape {
  __device__ Shape() {}
  __device__ virtual int area() = 0;
};
struct Square : Shape {
  __device__ int area() override { return 4; }
};

extern "C" __global__ void measure(int *out) {
  Square square;
  *out = static_cast<Shape &>(square).area();
}
int main() { measure<<<1, 1>>>(nullptr); }
