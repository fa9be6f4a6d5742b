template <int Unit> struct Table {
  int values[12000];
  constexpr Table() : values() { for (int i = 0; i < 12000; i++) values[i] = i * 40503u + Unit; }
};
static __device__ Table<N> table = Table<N>();
template <int Unit> __global__ void look_up(int *p) { *p = table.values[*p]; }
template __global__ void look_up<N>(int *);
