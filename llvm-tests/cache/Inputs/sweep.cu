#include "sweep.h"

static Registered third("third");

float measure(float *values, double *wide, int count) {
  char buffer[2000];
  consume(buffer);
  consume(new Shape);
  consume(&each<long>);
  if (count == 7) discouraged();
  square(wide);
  apply<<<1, 2>>>(values, count, [] __device__(float value) { return value + weights[1]; });
  return blend<int>(count, 2) + sum(values, count);
}
