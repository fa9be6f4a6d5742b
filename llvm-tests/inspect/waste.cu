// Equal code is told from equal names.
// RUN: for compiler in cuda hip; do
// RUN:   compile() { if [ $compiler = cuda ]; then %cuda "$@"; else %hip "$@"; fi; }
// RUN:   for unit in 1 2 3; do compile -O2 -fPIC -DUNIT=$unit -cuid=$unit -c %s -o $unit.o; done
// RUN:   clang++ -shared 1.o 2.o 3.o -o a.so
// RUN:   fatlink inspect --json a.so | jq -r '.files[].waste[] | select(.kind == "kernel") | "\(.reason) \(.modules) \(.demangled)"' \
// RUN:     | sort | FileCheck %s --match-full-lines
// RUN:   size=$(fatlink inspect --json 1.o --filter shared | jq '.files[].modules[].images[0].kernels[].size')
// RUN:   fatlink inspect --json a.so --filter shared | jq -e ".files[].waste[].size == 2 * $size"
// RUN:   fatlink inspect --waste a.so | grep -E 'same name, other code +1,2 +kernel +differs\(int\*\)'
// RUN:   fatlink inspect a.so | grep -E 'waste: .* same name, same code; .* same name, other code; .* other name, same code'
// RUN:   fatlink inspect --waste 1.o | grep '^No machine code is repeated'
// RUN: done
// CHECK: identical [1,2] void shared<int>(int*)
// CHECK-NEXT: same-code [1] void alias<2>(int*)
// CHECK-NEXT: same-code [2] void alias<3>(int*)
// CHECK-NEXT: same-name [1,2] differs(int*)
// CHECK-NOT: {{.+}}

template <class T> __global__ void shared(T *p) { *p = 100; }
template <int> __global__ void alias(int *p) { *p = 200; }
static __global__ void differs(int *p) { *p = UNIT; }
__attribute__((used)) static const void *kernels[] = {(void *)shared<int>, (void *)alias<UNIT>, (void *)differs};
