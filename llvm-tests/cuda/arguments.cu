// Arguments of every ABI class reach the launch intact: inlined or through the stub, and where
// several kernels have one layout.
// RUN: for compiler in "%cuda" "%hip"; do for level in -O0 -O2; do
// RUN:   through-fatlink a $compiler $level %s
// RUN:   clang++ a.o %model -o a
// RUN:   run-kernels ./a a.dev.bc | FileCheck %s --implicit-check-not=wrong
// RUN: done; done
// CHECK: 32 launches
struct Empty { __device__ bool operator==(Empty) const { return true; } };
template <class T, int N> struct Array {
  T items[N];
  __device__ bool operator==(const Array &other) const {
    for (int i = 0; i < N; i++)
      if (!(items[i] == other.items[i]))
        return false;
    return true;
  }
};
#define EQUALITY(T, test) __device__ bool operator==(const T &o) const { return test; }
struct Mixed { float a; int b; double c; EQUALITY(Mixed, a == o.a && b == o.b && c == o.c) };
struct alignas(64) Aligned { int a; EQUALITY(Aligned, a == o.a) };
struct [[gnu::packed]] Packed { char a; long b; EQUALITY(Packed, a == o.a && b == o.b) };
struct Copied { // passed by invisible reference
  int a;
  constexpr Copied(int a) : a(a) {}
  constexpr Copied(const Copied &other) : a(other.a) {}
  EQUALITY(Copied, a == o.a)
};

__device__ int matches;
template <class Make, class... T> __global__ void compare(T... values) {
  Make()([&](T... expected) { matches += ((values == expected) && ... && true); });
}

int launches;
template <class Make> void check(int line) {
  Make()([&](auto... values) {
    auto *volatile stub = compare<Make, decltype(values)...>;
    compare<Make><<<1, 1>>>(values...);
    stub<<<1, 1>>>(values...);
  });
  if (on_device(matches) != (launches += 2))
    printf("wrong arguments at line %d\n", line);
}

#define CASE(name, ...) \
  struct name { template <class F> __host__ __device__ void operator()(F f) { f(__VA_ARGS__); } };
CASE(None)
CASE(Narrow, true, char(-3), short(-300), (unsigned char)200)
CASE(Int, 1)
CASE(SameLayout, 2)
CASE(Floats, 1.5f, 2.5)
CASE(Wide, 1, __int128(3) << 70, 2L, 3L, __int128(5) << 90)
CASE(IntegersOnStack, 1L, 2L, 3L, 4L, 5L, 6L, 7L, char(8), 9)
CASE(FloatsOnStack, 1., 2., 3., 4., 5., 6., 7., 8., 9.f, 10.)
CASE(Empties, Empty{}, 7, Empty{})
CASE(Small, Array<char, 3>{1, 2, 3}, Array<float, 2>{4, 5}, Array<float, 3>{6, 7, 8})
CASE(Split, Mixed{1, 2, 3}, Array<long, 2>{4, 5})
CASE(Spilled, 1L, 2L, 3L, 4L, 5L, Array<long, 2>{6, 7}, 8L)
CASE(InMemory, Array<int, 40>{1, 2, 3}, 4, Array<long, 3>{5, 6, 7})
CASE(Overaligned, char(1), Aligned{2}, Packed{3, 4})
CASE(Indirect, Copied(5), 6)
CASE(Pointers, (int *)64, nullptr)

int main() {
#define RUN(name) check<name>(__LINE__)
  RUN(None); RUN(Narrow); RUN(Int); RUN(SameLayout);
  RUN(Floats);
  RUN(Wide);
  RUN(IntegersOnStack); RUN(FloatsOnStack);
  RUN(Empties);
  RUN(Small); RUN(Split); RUN(Spilled); RUN(InMemory);
  RUN(Overaligned);
  RUN(Indirect);
  RUN(Pointers);
  printf("%d launches\n", launches);
}
