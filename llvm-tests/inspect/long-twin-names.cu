// A stub and its twin share one name in the table, however long that is.
// RUN: through-fatlink a %cuda %s
// RUN: fatlink inspect a.o | FileCheck %s
// CHECK: The registrations match the device code.
#include <utility>
template <class> __global__ void step() {}
int main() { step<std::make_index_sequence<200>><<<1, 1>>>(); }
