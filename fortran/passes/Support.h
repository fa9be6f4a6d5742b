// What several passes need to ask or build.
#pragma once
#include "Passes.h"

namespace fatlink {

/// Attributes of a procedure's arguments, for what FIR does not say. Frontend.cpp sets the first two.
constexpr StringLiteral valueAttr = "fatlink.value";
constexpr StringLiteral intentAttr = "fatlink.intent"; // "in", "out" or "inout"
constexpr StringLiteral copiedAttr = "fatlink.copied"; // the kernel gets the bytes that the argument points to

/// On a device procedure that another of the user's units defines.
constexpr StringLiteral userProcedureAttr = "fatlink.user_procedure";

/// The prefix of what the runtime and the device library add to flang's entries.
constexpr StringLiteral runtimePrefix = "__fatlink_cuf_";

/// A builder that inserts before `op`.
fir::FirOpBuilder builderAt(Operation *op);

template <class Op> SmallVector<Op> collect(Operation *root) {
  SmallVector<Op> found;
  root->walk<WalkOrder::PreOrder>([&](Op op) { found.push_back(op); });
  return found;
}

/// Calls a C function, and declares it if need be. References of any type become `void *`.
Value callC(fir::FirOpBuilder &builder, Location loc, const Twine &name, ValueRange arguments, Type result = {});

/// The arguments, then the file and the line for the runtime's errors.
SmallVector<Value> withPlace(fir::FirOpBuilder &builder, Location loc, SmallVector<Value> arguments);

/// `void *`.
Type pointerType(fir::FirOpBuilder &builder);

/// The address of a new temporary that holds `value`.
Value spill(fir::FirOpBuilder &builder, Location loc, Value value);

/// The size and alignment of a type, in bytes.
std::pair<uint64_t, unsigned> layoutOf(Type type, Operation *near);

std::optional<cuf::ProcAttribute> procedureKind(Operation *function);
bool isKernel(Operation *function);
/// Kernels, and `device` and `host, device` procedures.
bool runsOnDevice(Operation *function);

/// Whether it is a LOGICAL, an INTEGER of up to 64 bits, or a REAL or COMPLEX of single or double precision.
bool isCommonScalar(Type type);

/// Whether this is a reference to a descriptor: an allocatable or a pointer.
bool isDescriptorReference(Type type);

/// The variable that `value` is a part or a view of, or `value` itself.
Value baseOf(Value value);
/// The `device`, `managed` or other attribute of the variable that `value` is a part or a view of.
std::optional<cuf::DataAttribute> dataAttributeOf(Value value);
/// Whether that attribute lets a kernel reach it.
bool isDeviceData(Value value);
/// Whether `value` is part of an allocatable or pointer component, whose attribute FIR does not show.
bool isDescriptorComponent(Value value);

/// The operand that `op` gives the default values of its type, or null.
OpOperand *initialisedBy(Operation *op);

/// Empty for a call through a pointer.
StringRef calleeName(fir::CallOp call);

/// The name in the source, for diagnostics.
std::string sourceName(StringRef symbol);

/// `file:line:column: `, or nothing.
std::string prefixOf(Location loc);
void printDiagnostic(Diagnostic &diagnostic);

} // namespace fatlink
