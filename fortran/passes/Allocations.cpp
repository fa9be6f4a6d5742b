// Mends what flang does with the descriptors of device allocatables and pointers, and with temporary ones.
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

} // namespace

void prepareAllocations(ModuleOp host) {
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
}

} // namespace fatlink
