// Something for each kind of option to act on: loops, library calls, virtual calls, exceptions, thread-local
// and zeroed data, a large frame, and warnings from the front end and the back end.
extern "C" float sqrtf(float);
extern "C" void consume(void *);
extern "C" __attribute__((warning("avoid this"))) void discouraged();

__device__ int total = 5;
__constant__ float weights[4];
__device__ float blend(float a, float b);

template <class T> __global__ void fill(T *out, T value, int count) {
  for (int i = 0; i < count; i++) out[i] = out[i] * value + value / T(3);
}

__global__ void reduce(float *data, int index) {
  volatile float local[300];
  local[index] = weights[index & 3];
  data[0] = blend(data[1], local[3]) + __builtin_sqrtf(data[2]);
  total += index;
}

#ifndef SEPARATE
__device__ float blend(float a, float b) { return a * b + a; }
#endif

struct Shape {
  virtual ~Shape() {}
  virtual float area() const { return 1; }
};

int zeroed[16];
thread_local int calls;
static const char *names[] = {"first", "second"};

float measure(const Shape &shape, float *values, int count) {
  int unused;
  float sum = 0;
  for (int i = 0; i < count; i++) sum += values[i] * values[i] + sqrtf(values[i]);
  if (__builtin_expect(sum < 0, 0)) throw names[count & 1];
  return sum * shape.area() + zeroed[calls++ & 15];
}

void large_frame(int choice) {
  char buffer[2000];
  consume(buffer);
  switch (choice) {
  case 0: discouraged(); break;
  case 1: consume(zeroed); break;
  case 2: consume(new Shape); break;
  case 3: calls = 0; break;
  case 4: consume(&total); break;
  }
}

#pragma clang diagnostic ignored "-Wattribute-warning"
void excused() { discouraged(); }

void launch(float *data) {
  fill<<<1, 2>>>(data, 2.0f, 3);
  reduce<<<1, 1>>>(data, 1);
}
