// The parts of a reduction that kernel loops and the reductions of device arrays share.
#pragma once
#include "Support.h"

namespace fatlink {

/// Whether the device library can combine values of this type with this operator.
bool canReduce(fir::ReduceOperationEnum kind, Type type);

/// The value that the operator leaves any other unchanged with.
Value identityOf(fir::FirOpBuilder &builder, Location loc, fir::ReduceOperationEnum kind, Type type);

/// Combines the `value` of each thread of a block, and then that with what `result` points to.
void contribute(fir::FirOpBuilder &builder, Location loc, fir::ReduceOperationEnum kind, Value result, Value value);

} // namespace fatlink
