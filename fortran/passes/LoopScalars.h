// What a kernel loop does with a scalar variable.
#pragma once
#include "Support.h"

namespace fatlink {

/// The operator with which the loop reduces the variable: that of its `reduce` clause, or the one that all its
/// assignments apply to the variable's old value, if nothing else reads that.
std::optional<fir::ReduceOperationEnum> reductionOf(cuf::KernelOp loop, hlfir::DeclareOp variable);

/// The operations in the loop that may change the variable.
SmallVector<Operation *> writesOf(cuf::KernelOp loop, hlfir::DeclareOp variable);

/// An operation that may read what an earlier iteration wrote, or null.
Operation *findCarriedRead(cuf::KernelOp loop, hlfir::DeclareOp variable);

/// Whether anything may read the value that the loop leaves in the variable.
bool isReadAfter(cuf::KernelOp loop, hlfir::DeclareOp variable, DominanceInfo &dominance);

} // namespace fatlink
