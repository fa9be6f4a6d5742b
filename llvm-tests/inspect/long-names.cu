// A shortened name keeps the part in which it differs from the others.
// RUN: %cuda --offload-device-only -c %s -o a.cubin
// RUN: fatlink inspect --resources a.cubin > table
// RUN: FileCheck %s < table
// CHECK-DAG: reduce<{{.*}}…{{.*}}Sum
// CHECK-DAG: reduce<{{.*}}…{{.*}}Product
// RUN: not grep -E '.{180}' table
// RUN: fatlink inspect --resources --full-names a.cubin | grep -F '99, 100>, Sum, Policy<1, 2, '
template <int...> struct Policy {};
template <int Last, int... Rest> struct Count : Count<Last - 1, Last, Rest...> {};
template <int... All> struct Count<0, All...> {
  using type = Policy<All...>;
};
using Long = Count<100>::type;
struct Sum;
struct Product;
template <class, class, class> __global__ void reduce() {}
template __global__ void reduce<Long, Sum, Long>();
template __global__ void reduce<Long, Product, Long>();
