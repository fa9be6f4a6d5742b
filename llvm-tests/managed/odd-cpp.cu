// Managed variables in the corners of C++.
// RUN: for compiler in "%cuda" "%hip"; do for level in -O0 -O2; do
// RUN:   through-fatlink a $compiler -std=c++20 %managed $level %s
// RUN:   clang++ a.o %model -o a
// RUN:   ./a | FileCheck %s
// RUN: done; done
#include <coroutine>

__managed__ int value = 1, other = 100;
__managed__ int grid[3][4];
struct Shape { int sides; __host__ __device__ int twice() const { return 2 * sides; } };
__managed__ Shape shape = {3};
__managed__ int *pointer;
__managed__ volatile int flag = 1;
__managed__ char unused[1 << 20];
__global__ void keeps_an_architecture() {}

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};
Task count_twice() { value++; co_await std::suspend_always(); value++; }

int function_try_block() try { throw value; } catch (int seen) { return seen + other; }
int defaulted(int &which = other) { return which; }
template <int *Address> int through_template() { return *Address; }
int &local_static() { static int &reference = value; return reference; }
struct Member { int *address = &other; } member;
struct Late { ~Late() { printf("destructor %d\n", value); } } late;
constinit int *constant_initialised = &grid[1][2];
constexpr int *compile_time = &grid[1][2];
thread_local int per_thread = other;
[[gnu::noinline]] int computed_goto(int index) {
  static void *labels[] = {&&first, &&second};
  int *chosen = &value;
  if (index < 2)
    goto *labels[index];
first:
  chosen = &other;
second:
  return *chosen;
}

int main(int argc, char **) {
  count_twice().handle.resume();
  printf("coroutine %d\n", value);
  // CHECK: coroutine 3
  printf("%d %d %d %d %d\n", function_try_block(), defaulted(), through_template<&other>(), local_static(), *member.address);
  // CHECK: 103 100 100 3 100
  *constant_initialised = 7;
  pointer = &value;
  printf("%d %d %d %d %d\n", *compile_time, grid[argc][2], *pointer, shape.twice(), per_thread + flag);
  // CHECK: 7 7 3 6 101
  Shape copy = shape;
  __builtin_memset(grid, 0, sizeof grid);
  printf("%d %d %d %d %d\n", copy.sides, grid[1][2], computed_goto(argc), computed_goto(argc - 1), &value == &other);
  // CHECK: 3 0 3 100 0
#ifndef __CUDA_ARCH__
  asm volatile("incl %0" : "+m"(value));
#endif
  // CHECK: destructor 4
}
