// A library may have modules that exist only for other GPUs.
// RUN: module() { %cuda --no-offload-arch=all --offload-arch=$2 -fPIC -DNAME=$1 -c %s -o $1.o; }
// RUN: module common sm_80; module hopper sm_90a; module newer sm_90a
// RUN: clang++ -shared common.o hopper.o -o old.so
// RUN: not fatlink inspect old.so --require-arch sm_80
// RUN: fatlink inspect old.so --require-arch sm_80 --allow-missing 'hopper::*'
// RUN: not fatlink inspect old.so --require-arch sm_80 --allow-missing hopper::one 2>&1 | FileCheck %s --check-prefix=REST
// REST: 1 kernel of module 1 (sm_90a) cannot run on sm_80
// REST-NEXT: >>> hopper::two()

// A baseline accepts what could not run before, wherever its module has moved, and nothing else.
// RUN: fatlink inspect --json old.so > old.json
// RUN: clang++ -shared hopper.o common.o -o moved.so
// RUN: clang++ -shared common.o hopper.o newer.o -o grown.so
// RUN: module common sm_90a
// RUN: clang++ -shared common.o hopper.o -o lost.so
// RUN: for baseline in old.so old.json; do
// RUN:   fatlink inspect moved.so --require-arch sm_80 --require-arch sm_90 --baseline $baseline
// RUN:   for file in grown.so lost.so; do
// RUN:     not fatlink inspect $file --require-arch sm_80 --baseline $baseline 2>&1 > /dev/null
// RUN:   done | FileCheck %s --implicit-check-not=hopper
// RUN: done
// CHECK: grown.so: 2 kernels of module 2
// CHECK: lost.so: 2 kernels of module 0

// RUN: not fatlink inspect old.so --baseline old.json 2>&1 | grep -e --require-arch
// RUN: not fatlink inspect old.so --require-arch sm_80 --baseline absent 2>&1 | grep 'cannot open absent'

namespace NAME {
__global__ void one() {}
__global__ void two() {}
} // namespace NAME
