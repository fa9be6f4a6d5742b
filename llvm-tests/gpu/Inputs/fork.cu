// A managed variable does not start the driver, so a child that is forked before the first use can use the GPU.
#include "expect.h"
#include <sys/wait.h>
#include <unistd.h>

__managed__ int tally = 3;
__global__ void add(int amount) { tally += amount; }

int main() {
  int status = 0;
  if (pid_t child = fork())
    waitpid(child, &status, 0);
  add<<<1, 1>>>(4);
  EXPECT(tally == 7 && status == 0);
}
