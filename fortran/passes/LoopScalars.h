// What a kernel loop does with a scalar variable.
#pragma once
#include "Accesses.h"

namespace fatlink {

/// The operator with which the loop reduces the variable: that of its `reduce` clause, or the one that all its
/// assignments apply to the variable's old value, if nothing else reads that.
std::optional<fir::ReduceOperationEnum> reductionOf(cuf::KernelOp loop, hlfir::DeclareOp variable);

/// The operations in the loop that may change the variable.
SmallVector<Operation *> writesOf(cuf::KernelOp loop, hlfir::DeclareOp variable);

/// An access that may read what an earlier iteration wrote.
std::optional<Access> findCarriedRead(cuf::KernelOp loop, hlfir::DeclareOp variable);

/// Whether an iteration may read any of the value that the variable had before the loop.
bool readsValueFromBefore(cuf::KernelOp loop, hlfir::DeclareOp variable);

/// Whether iterations read the variable, but each only what it has assigned itself.
bool isScratch(cuf::KernelOp loop, hlfir::DeclareOp variable);

/// Whether anything may read the value that the loop leaves in the variable.
bool isReadAfter(cuf::KernelOp loop, hlfir::DeclareOp variable, DominanceInfo &dominance);

/// Whether each iteration that writes the variable writes the same parts, so that the last of them has its final value.
bool isWrittenAsOne(cuf::KernelOp loop, hlfir::DeclareOp variable);

} // namespace fatlink
