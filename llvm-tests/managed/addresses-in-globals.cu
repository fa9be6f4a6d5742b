// The address of a managed variable is known only once the module is initialised.
// RUN: for target in sm_80="%cuda" gfx90a="%hip"; do for options in -O0 -O2 "-O2 -fPIC"; do
// RUN:   both-sides a ${target#*=} %managed $options %s
// RUN:   for mode in eager lazy; do
// RUN:     fatlink a.bc --device a.dev.bc --default-arch ${target/=*} --managed-init $mode -o a.o
// RUN:     clang++ a.o %model -Wl,-z,relro,-z,now -o a
// RUN:     ./a | FileCheck %s
// RUN:   done
// RUN: done; done
// CHECK: 5 5 5 5 5 5 5 5 5, slot 5, name slots, distance 8

// No constructor can reach each thread's copy.
// RUN: both-sides tls %cuda %managed -DTHREAD_LOCAL %s
// RUN: not fatlink tls.bc --device tls.dev.bc -o tls.o 2>&1 | grep 'error: .*per_thread'
__managed__ int slots[4];
int *third = &slots[2];
extern int *const fixed = &slots[2];
int &reference = slots[2];
struct Named { const char *name; int *items[2]; };
extern const Named named = {"slots", {slots, slots + 2}};
const Named *indirect = &named;
inline int *shared = slots + 2;
template <class T> T *typed = slots + 2;
size_t as_number = (size_t)&slots[2];
int early = (*third = 5);
#ifdef THREAD_LOCAL
thread_local int *per_thread = slots;
#endif

int main(int argc, char **) {
  static int *local[] = {slots, slots + 2};
  int *copied[] = {slots, slots + 2, slots + 1, slots + 3, slots};
  printf("%d %d %d %d %d %d %d %d %d, slot %d, name %s, distance %zu\n", *third, *fixed, reference,
         *indirect->items[argc], *shared, *typed<int>, *local[argc], *copied[argc], *(int *)as_number, slots[2],
         named.name, as_number - (size_t)slots);
}
