// A kernel loop on its way to a kernel and a launch. KernelLoops.cpp runs the steps.
#pragma once
#include "Support.h"

namespace fatlink {

constexpr unsigned gridRank = 3;

/// A scalar whose value the threads hand over when they have run their iterations.
struct Result {
  std::optional<fir::ReduceOperationEnum> reduction; // otherwise the value of the last iteration that wrote it
  Value own, destination;                            // in the kernel
  Value lastWrite;                                   // the number of that iteration, in the kernel
  SmallVector<Operation *> writes;
};

/// What the steps share. `host` builds before the loop, and `device` in the kernel.
struct Outline {
  Outline(cuf::KernelOp loop, StringRef name);

  /// Gives the kernel a further parameter, and the launch its argument.
  Value pass(Value argument);
  /// A 64-bit constant.
  Value number(fir::FirOpBuilder &builder, int64_t value);

  cuf::KernelOp loop;
  Location loc;
  fir::FirOpBuilder host, device;
  func::FuncOp kernel;
  /// From the host's values and the loop's body to their counterparts in the kernel.
  IRMapping mapping;
  Value stream;
  SmallVector<Value> arguments;
  SmallVector<Result> results;
  SmallVector<std::function<void()>> afterLaunch;
};

/// The store with which flang sets a loop's variable, or null.
fir::StoreOp storeOfIndex(cuf::KernelOp loop, unsigned level);

// LoopCaptures.cpp

/// Brings all that the loop's body uses into the kernel.
LogicalResult captureValues(Outline &outline);
/// Ends a thread's work on a result.
void handOver(Outline &outline, const Result &result);

// LoopNest.cpp

/// One loop of the nest. All but `hostCount` are in the kernel.
struct Range {
  Value hostCount, count, lower, step;
  /// The type of the loop's variable. 32-bit arithmetic is cheaper on a GPU.
  Type type;
};

struct Nest {
  /// From the outermost loop.
  SmallVector<Range> ranges;
  /// The blocks along y and z that earlier launches of this loop have run.
  Value skipped[gridRank];
  /// Whether a thread goes on to further iterations.
  bool isStrided = false;
};

/// Gives the kernel its first parameters.
Nest passBounds(Outline &outline);
/// Builds the loops around a copy of the body, and leaves `device` behind them.
void buildNest(Outline &outline, const Nest &nest);

} // namespace fatlink
