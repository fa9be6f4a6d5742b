#include <cstdio>
#include <dlfcn.h>
int main() {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen("./liba.so", RTLD_NOW);
    ((int (*)())dlsym(library, "entry"))();
    dlclose(library);
    puts("closed");
  }
}
