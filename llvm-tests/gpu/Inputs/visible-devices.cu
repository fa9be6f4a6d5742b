// The driver reads CUDA_VISIBLE_DEVICES when it starts, which is after `main` has set it.
#include "expect.h"
#include <sys/wait.h>
#include <unistd.h>

__managed__ int tally = 3;
__global__ void add(int amount) { tally += amount; }

int main() {
  pid_t child = fork();
  if (!child) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    _Exit(cudaDeviceSynchronize() != cudaErrorNoDevice);
  }
  int status;
  waitpid(child, &status, 0);
  add<<<1, 1>>>(4);
  EXPECT(tally == 7 && status == 0);
}
