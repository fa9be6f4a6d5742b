// What simulated kernels call: `llvm.nvvm.NAME` as `model.NAME`, and the driver's functions. retarget.cpp renames them.
#include "threads.h"
#include <algorithm>
#include <bit>
#include <cfenv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>

using namespace model;

#define JOIN(a, b) a##b
#define DEFINE_AS(function, name, Result, parameters)                                                                  \
  Result function parameters asm("model." name);                                                                       \
  Result function parameters
#define DEFINE_NUMBERED(number, ...) DEFINE_AS(JOIN(instruction_, number), __VA_ARGS__)
#define INSTRUCTION(name, Result, parameters) DEFINE_NUMBERED(__COUNTER__, name, Result, parameters)

#define CALLER __builtin_return_address(0)

namespace {

uint32_t lanes_with(const Offers &offers, uint64_t value) {
  uint32_t lanes = 0;
  for (unsigned lane = 0; lane < warp_size; lane++)
    lanes |= uint32_t(offers[lane] == value) << lane;
  return lanes;
}

enum class Shuffle { Index, Up, Down, Butterfly };

/// As the PTX manual defines shfl.sync. A lane that takes no part gives rubbish.
uint32_t shuffle(Shuffle mode, uint32_t mask, uint32_t value, int operand, int segments) {
  int lane = current_lane(), segment_mask = segments >> 8 & 31;
  int first = lane & segment_mask, limit = first | (segments & 31 & ~segment_mask);
  operand &= 31;
  int source = mode == Shuffle::Up          ? lane - operand
               : mode == Shuffle::Down      ? lane + operand
               : mode == Shuffle::Butterfly ? lane ^ operand
                                            : first | (operand & ~segment_mask);
  bool is_inside = mode == Shuffle::Up ? source >= limit : source <= limit;
  return meet_warp("shuffle", mask, value)[is_inside ? source : lane].value_or(0xCDCDCDCD);
}

uint64_t now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

template <class Integer, class Real> Integer saturated(Real value) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(value) ? 0 : std::clamp<long double>(value, Limits::min(), Limits::max());
}

template <class Body> auto rounded(int mode, Body body) {
  if (mode == FE_TONEAREST)
    return body();
  std::fesetround(mode);
  auto result = body();
  std::fesetround(FE_TONEAREST);
  return result;
}

/// Prints one conversion of a device printf, and moves past its argument.
void print_conversion(const std::string &conversion, const char *&arguments) {
  auto take = [&]<class T>(T value) {
    arguments = __builtin_align_up(arguments, sizeof value);
    memcpy(&value, arguments, sizeof value);
    arguments += sizeof value;
    printf(conversion.c_str(), value);
  };
  if (conversion.back() == '%')
    putchar('%');
  else if (strchr("aAeEfFgG", conversion.back()))
    take(0.0);
  else if (conversion.find_first_of("lzps") != std::string::npos)
    take(0l);
  else
    take(0);
}

} // namespace

// The driver's functions, and the model's own.

INSTRUCTION("check_access", void, (const void *address, size_t size)) { check_access(address, size); }
INSTRUCTION("count_atomic", void, ()) { counts.atomics++; }
INSTRUCTION("give_way", void, ()) { give_way(); }
INSTRUCTION("ptx.sequence", void, ()) { fail("a kernel runs inline assembly that the model does not know"); }
INSTRUCTION("malloc", void *, (size_t size)) { return allocate(size, Memory::Device); }
INSTRUCTION("free", void, (void *start)) { release(start, false); }

INSTRUCTION("vprintf", int, (const char *format, const char *arguments)) {
  for (size_t length; *format; format += length) {
    length = *format == '%' ? 2 + strcspn(format + 1, "%diouxXcpsaAeEfFgG") : 1;
    if (*format == '%')
      print_conversion(std::string(format, length), arguments);
    else
      putchar(*format);
  }
  return fflush(stdout);
}

// Barriers. Memory is always consistent here, so fences do nothing.

INSTRUCTION("barrier.cta.sync.aligned.all", void, (int)) { meet_block(CALLER, 0); }
INSTRUCTION("barrier.cta.red.popc.aligned.all", int, (int, bool is)) {
  return std::ranges::count(meet_block(CALLER, is), 1u);
}
INSTRUCTION("barrier.cta.red.or.aligned.all", bool, (int, bool is)) {
  return std::ranges::count(meet_block(CALLER, is), 1u);
}
INSTRUCTION("barrier.cta.red.and.aligned.all", bool, (int, bool is)) {
  return !std::ranges::count(meet_block(CALLER, is), 0u);
}
INSTRUCTION("membar.cta", void, ()) {}
INSTRUCTION("membar.gl", void, ()) {}
INSTRUCTION("membar.sys", void, ()) {}

// Warps

INSTRUCTION("bar.warp.sync", void, (uint32_t mask)) { meet_warp("barrier", mask, 0); }
INSTRUCTION("activemask", uint32_t, ()) { return live_lanes(); }
INSTRUCTION("vote.ballot.sync", uint32_t, (uint32_t mask, bool is)) {
  return lanes_with(meet_warp("vote", mask, is), 1);
}
INSTRUCTION("vote.any.sync", bool, (uint32_t mask, bool is)) { return lanes_with(meet_warp("vote", mask, is), 1); }
INSTRUCTION("vote.all.sync", bool, (uint32_t mask, bool is)) { return !lanes_with(meet_warp("vote", mask, is), 0); }
INSTRUCTION("match.any.sync.i32", uint32_t, (uint32_t mask, uint32_t x)) {
  return lanes_with(meet_warp("match", mask, x), x);
}
INSTRUCTION("match.any.sync.i64", uint32_t, (uint32_t mask, uint64_t x)) {
  return lanes_with(meet_warp("match", mask, x), x);
}

#define SHUFFLE(name, mode)                                                                                            \
  INSTRUCTION("shfl.sync." name ".i32", uint32_t, (uint32_t mask, uint32_t value, int operand, int segments)) {        \
    return shuffle(mode, mask, value, operand, segments);                                                              \
  }                                                                                                                    \
  INSTRUCTION("shfl.sync." name ".f32", float, (uint32_t mask, float value, int operand, int segments)) {              \
    return std::bit_cast<float>(shuffle(mode, mask, std::bit_cast<uint32_t>(value), operand, segments));               \
  }
SHUFFLE("idx", Shuffle::Index)
SHUFFLE("up", Shuffle::Up)
SHUFFLE("down", Shuffle::Down)
SHUFFLE("bfly", Shuffle::Butterfly)

// Registers

INSTRUCTION("read.ptx.sreg.laneid", unsigned, ()) { return current_lane(); }
INSTRUCTION("read.ptx.sreg.warpsize", unsigned, ()) { return warp_size; }
INSTRUCTION("read.ptx.sreg.clock", uint32_t, ()) { return now(); }
INSTRUCTION("read.ptx.sreg.clock64", uint64_t, ()) { return now(); }
INSTRUCTION("read.ptx.sreg.envreg1", uint32_t, ()) { return uintptr_t(grid_workspace()) >> 32; }
INSTRUCTION("read.ptx.sreg.envreg2", uint32_t, ()) { return uintptr_t(grid_workspace()); }

// The arithmetic that libdevice is built on. Approximations are exact here.

#define UNARY(name, Result, T, expression)                                                                             \
  INSTRUCTION(name, Result, (T x)) { return expression; }
#define BINARY(name, T, expression)                                                                                    \
  INSTRUCTION(name, T, (T x, T y)) { return expression; }
#define ROUNDED(name, mode, T)                                                                                         \
  INSTRUCTION("fma." name, T, (T x, T y, T z)) {                                                                       \
    return rounded(mode, [&] { return std::fma(x, y, z); });                                                           \
  }                                                                                                                    \
  BINARY("add." name, T, rounded(mode, [&] { return x + y; }))                                                         \
  BINARY("mul." name, T, rounded(mode, [&] { return x * y; }))                                                         \
  BINARY("div." name, T, rounded(mode, [&] { return x / y; }))                                                         \
  UNARY("rcp." name, T, T, rounded(mode, [&] { return 1 / x; }))                                                       \
  UNARY("sqrt." name, T, T, rounded(mode, [&] { return std::sqrt(x); }))
#define FOR_REAL(suffix, T)                                                                                            \
  ROUNDED("rn." suffix, FE_TONEAREST, T)                                                                               \
  ROUNDED("rz." suffix, FE_TOWARDZERO, T)                                                                              \
  ROUNDED("rm." suffix, FE_DOWNWARD, T)                                                                                \
  ROUNDED("rp." suffix, FE_UPWARD, T)                                                                                  \
  UNARY("rcp.approx.ftz." suffix, T, T, 1 / x)                                                                         \
  UNARY("rsqrt.approx." suffix, T, T, 1 / std::sqrt(x))                                                                \
  UNARY("rsqrt.approx.ftz." suffix, T, T, 1 / std::sqrt(x))                                                            \
  UNARY("round." suffix, T, T, std::nearbyint(x))                                                                      \
  UNARY("saturate." suffix, T, T, std::fmin(std::fmax(x, 0), 1))                                                       \
  UNARY(suffix "2i.rn", int32_t, T, saturated<int32_t>(std::nearbyint(x)))                                             \
  UNARY(suffix "2i.rz", int32_t, T, saturated<int32_t>(x))                                                             \
  UNARY(suffix "2ll.rn", int64_t, T, saturated<int64_t>(std::nearbyint(x)))                                            \
  UNARY(suffix "2ll.rz", int64_t, T, saturated<int64_t>(x))
FOR_REAL("f", float)
FOR_REAL("d", double)
UNARY("fabs.f32", float, float, std::fabs(x))
UNARY("fabs.f64", double, double, std::fabs(x))
UNARY("sqrt.f", float, float, std::sqrt(x))
UNARY("sqrt.approx.f", float, float, std::sqrt(x))
UNARY("ex2.approx.f32", float, float, std::exp2(x))
UNARY("ex2.approx.ftz.f32", float, float, std::exp2(x))
UNARY("ptx.ex2.approx.ftz.f32", float, float, std::exp2(x))
UNARY("ptx.rcp.approx.ftz.f32", float, float, 1 / x)
UNARY("ptx.rcp.approx.ftz.f64", double, double, 1 / x)
UNARY("ptx.rsqrt.approx.ftz.f32", float, float, 1 / std::sqrt(x))
UNARY("ptx.rsqrt.approx.ftz.f64", double, double, 1 / std::sqrt(x))
UNARY("lg2.approx.f", float, float, std::log2(x))
UNARY("lg2.approx.ftz.f", float, float, std::log2(x))
UNARY("sin.approx.f", float, float, std::sin(x))
UNARY("cos.approx.f", float, float, std::cos(x))
BINARY("div.approx.f", float, x / y)
UNARY("d2i.hi", uint32_t, double, std::bit_cast<uint64_t>(x) >> 32)
UNARY("d2i.lo", uint32_t, double, std::bit_cast<uint64_t>(x))
INSTRUCTION("lohi.i2d", double, (uint32_t low, uint32_t high)) {
  return std::bit_cast<double>(uint64_t(high) << 32 | low);
}
