// Mends what flang does with the descriptors of device allocatables and pointers.
#include "Support.h"
#include "flang/Runtime/allocator-registry-consts.h"

namespace fatlink {
namespace {

/// Kernels get copies of descriptors, so a local one can stay on the stack.
void allocateOnStack(cuf::AllocOp allocation) {
  if (!isa<fir::BaseBoxType>(allocation.getInType()))
    return;
  fir::FirOpBuilder builder = builderAt(allocation);
  allocation.replaceAllUsesWith(builder.createTemporary(allocation.getLoc(), allocation.getInType()));
  allocation.erase();
}

/// NULLIFY and pointer assignment make a descriptor forget its allocator. This also has the allocators registered.
void chooseAllocator(Operation *before, Value descriptor, std::optional<cuf::DataAttribute> kind) {
  if (!kind)
    return;
  unsigned index = kind == cuf::DataAttribute::Pinned                                           ? kPinnedAllocatorPos
                   : kind == cuf::DataAttribute::Managed || kind == cuf::DataAttribute::Unified ? kManagedAllocatorPos
                                                                                                : kDeviceAllocatorPos;
  fir::FirOpBuilder builder = builderAt(before);
  Location loc = before->getLoc();
  callC(builder, loc, runtimePrefix + "set_allocator",
        {descriptor, builder.createIntegerConstant(loc, builder.getI32Type(), index)});
}

/// Whether an operation that takes a descriptor's address may change it, and leaves the device's copy behind.
bool mayChangeDescriptor(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto call = dyn_cast<fir::CallOp>(op)) {
    StringRef name = calleeName(call);
    return !name.starts_with("_Fortran") || name.contains("MoveAlloc") || name.contains("PointerAssociate");
  }
  return isa<fir::StoreOp, hlfir::AssignOp>(op) && use.getOperandNumber() == 1;
}

/// A module's allocatable has a descriptor on each side. flang updates the device's only in ALLOCATE, DEALLOCATE and
/// pointer assignment.
void keepDeviceDescriptorCurrent(Value address, Value variable) {
  for (OpOperand &use : llvm::make_early_inc_range(address.getUses())) {
    Operation *op = use.getOwner();
    if (isa<fir::ConvertOp>(op))
      keepDeviceDescriptorCurrent(op->getResult(0), variable);
    if (!mayChangeDescriptor(use) || isa_and_nonnull<cuf::SyncDescriptorOp>(op->getNextNode()))
      continue;
    OpBuilder builder(op->getNextNode());
    cuf::SyncDescriptorOp::create(builder, op->getLoc(), variable.getDefiningOp<fir::AddrOfOp>().getSymbol());
  }
}

/// The variable behind an argument of any type and rank. For an allocatable, that is its descriptor's address.
Value actualArgument(Value argument) {
  while (isa_and_nonnull<fir::ConvertOp, fir::ReboxOp, fir::EmboxOp>(argument.getDefiningOp()))
    argument = argument.getDefiningOp()->getOperand(0);
  auto load = argument.getDefiningOp<fir::LoadOp>();
  return load ? load.getMemref() : argument;
}

/// cudaMalloc and its relatives also take allocatables. No interface can say so for all types, and so flang passes
/// only a copy of the descriptor.
LogicalResult passOwnDescriptor(fir::CallOp call) {
  StringRef name = calleeName(call);
  if (!name.consume_front(runtimePrefix) || !llvm::is_contained({"cudaMalloc", "cudaMallocManaged", "cudaFree"}, name))
    return success();
  Value variable = actualArgument(call.getArgs()[0]);
  if (fir::isa_builtin_cdevptr_type(hlfir::getFortranElementOrSequenceType(variable.getType())))
    return success();

  bool isManaged = dataAttributeOf(variable) == cuf::DataAttribute::Managed;
  bool hasAttribute =
      name == "cudaFree" ? isDeviceData(variable) : isDeviceData(variable) && isManaged == (name != "cudaMalloc");
  if (!isDescriptorReference(variable.getType()) || !fir::isAllocatableType(variable.getType()) ||
      !(hasAttribute || isDescriptorComponent(variable)))
    return call.emitError() << name << " needs a C_DEVPTR, or a "
                            << (name == "cudaMallocManaged" ? "managed" : "device") << " allocatable";
  hlfir::Entity array(variable);
  if (name != "cudaFree" &&
      (array.isAssumedRank() || array.getRank() != 1 || !isCommonScalar(array.getFortranElementType())))
    return call.emitError() << name << " takes only numeric and logical arrays of rank 1; use ALLOCATE";

  fir::FirOpBuilder builder = builderAt(call);
  SmallVector<Value> arguments(call.getArgs());
  arguments[0] = variable;
  call.getResult(0).replaceAllUsesWith(
      callC(builder, call.getLoc(), calleeName(call) + "_array", arguments, builder.getI32Type()));
  call.erase();
  return success();
}

} // namespace

LogicalResult prepareAllocations(ModuleOp host) {
  for (auto call : collect<fir::CallOp>(host))
    if (failed(passOwnDescriptor(call)))
      return failure();
  for (auto variable : collect<hlfir::DeclareOp>(host)) {
    Value symbol = variable.getMemref();
    if (symbol.getDefiningOp<fir::AddrOfOp>() && isDescriptorReference(symbol.getType()) &&
        isDeviceData(variable.getBase()))
      for (Value address : variable.getResults())
        keepDeviceDescriptorCurrent(address, symbol);
  }
  for (auto allocation : collect<cuf::AllocateOp>(host))
    chooseAllocator(allocation, allocation.getBox(), allocation.getDataAttr());
  for (auto assignment : collect<hlfir::AssignOp>(host))
    if (auto variable = assignment.getLhs().getDefiningOp<hlfir::DeclareOp>();
        variable && assignment.isAllocatableAssignment())
      chooseAllocator(assignment, assignment.getLhs(), variable.getDataAttr());
  llvm::for_each(collect<cuf::AllocOp>(host), allocateOnStack);
  for (auto release : collect<cuf::FreeOp>(host))
    if (isDescriptorReference(release.getDevptr().getType()))
      release.erase();
  return success();
}

} // namespace fatlink
