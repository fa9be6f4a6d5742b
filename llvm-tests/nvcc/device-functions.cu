// Device code has the functions of nvcc's that clang lacks.
// RUN: accesses() { grep -oE '\b(ld|st)\.global\.(ca|cg|cs|cv|lu|wb|wt)\b|0x7FF8|9221120237041090560' $1 | sed 's/^[09].*/NaN/' | sort; }
// RUN: nvcc -ptx %s -o theirs.ptx
// RUN: fatlink nvcc -ptx %s -o ours.ptx
// RUN: diff <(accesses theirs.ptx) <(accesses ours.ptx)
// RUN: [ $(accesses ours.ptx | uniq | wc -l) = 10 ]
// RUN: fatlink nvcc -c %s -Werror all-warnings

__global__ void cached(int4 *wide, float *x, double *y) {
  __stcs(wide, __ldcs(wide + 1));
  __stcg(x, __ldca(x + 1) + __ldlu(x + 2) + __ldcg(x + 3) + __ldcv(x + 4));
  __stwb(x + 5, nanf(""));
  __stwt(x + 6, 1.f);
  *y = nan("");
}

// clang warns that it cannot unroll this, and nvcc does not.
__global__ void loop(volatile int *x) {
#pragma unroll
  while (*x)
    __syncthreads();
}
