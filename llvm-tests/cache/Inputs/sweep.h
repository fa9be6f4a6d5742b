// What a precompiled header has to bring back in the right order: initialisers, virtual tables, instances of
// templates, lambdas and warnings.
#pragma once
extern "C" void consume(const void *);
extern "C" __attribute__((warning("avoid this"))) void discouraged();

struct Registered {
  Registered(const char *name) { consume(name); }
  ~Registered() { consume(this); }
};
static Registered first("first");
inline Registered second(__FILE__);
template <class T> Registered each(__PRETTY_FUNCTION__);
inline thread_local int calls;
__constant__ float weights[4];

struct Shape {
  virtual ~Shape() {}
  virtual float area() const { return 1; }
};

template <class T> __host__ __device__ T blend(T a, T b) { return a * b + a / T(3); }
template <class T, class F> __global__ void apply(T *out, int count, F f) {
  volatile T local[300];
  for (int i = 0; i < count; i++) local[i] = out[i] = f(blend(out[i], local[i / 2]));
}

inline float sum(const float *values, int count) {
  static Registered once("once");
  int unused;
  float total = 0;
  for (int i = 0; i < count; i++) total += blend(values[i], values[i]);
  if (total < 0) throw Shape();
  consume(&each<char>);
  return total + blend<int>(calls++, count);
}

inline void square(double *data) {
  apply<<<1, 2>>>(data, 3, [] __device__(double value) { return value * value; });
}
