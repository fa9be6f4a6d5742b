// Checks and mends what flang makes of a `!$cuf kernel do`, before that becomes a kernel.
#include "Outline.h"

namespace fatlink {
namespace {

/// Whether a value is computed from a variable, by the operations that flang has made for one statement.
bool dependsOn(Value value, Value variable) {
  Operation *op = value.getDefiningOp();
  if (value == variable || !op || isa<hlfir::DeclareOp>(op))
    return value == variable;
  return llvm::any_of(op->getOperands(), [&](Value operand) { return dependsOn(operand, variable); });
}

/// flang evaluates all bounds before the nest, and does not notice if one needs an outer index.
LogicalResult checkRectangular(cuf::KernelOp loop) {
  unsigned depth = loop.getLowerbound().size();
  for (unsigned outer = 0; outer < depth; outer++) {
    fir::StoreOp index = storeOfIndex(loop, outer);
    for (unsigned inner = outer + 1; index && inner < depth; inner++)
      for (Value bound : {loop.getLowerbound()[inner], loop.getUpperbound()[inner], loop.getStep()[inner]})
        if (dependsOn(bound, index.getMemref()))
          return loop.emitError("the bounds of a kernel loop cannot depend on an outer loop of its nest");
  }
  return success();
}

/// If the body has branches, as for SELECT CASE, flang repeats the whole nest inside each iteration:
///
///     i = index; ...; trips = ...; i = lower; goto test
///
/// With one trip, and without the second assignment, that is the iteration alone.
LogicalResult removeRepeatedNest(cuf::KernelOp loop) {
  if (loop.getRegion().hasOneBlock())
    return success();
  for (unsigned level = 0; level < loop.getLowerbound().size(); level++) {
    fir::StoreOp first = storeOfIndex(loop, level);
    SmallVector<fir::StoreOp> stores = collect<fir::StoreOp>(loop);
    auto *again = llvm::find_if(
        stores, [&](fir::StoreOp store) { return first && store != first && store.getMemref() == first.getMemref(); });
    auto trips = again == stores.end() ? nullptr : dyn_cast_or_null<fir::StoreOp>((*again)->getPrevNode());
    if (!trips || !trips.getMemref().getDefiningOp<fir::AllocaOp>() || !isa<cf::BranchOp>((*again)->getNextNode()))
      return loop.emitError("a kernel loop with this kind of branches is not supported");
    trips.getValueMutable().assign(
        builderAt(trips).createIntegerConstant(loop.getLoc(), trips.getValue().getType(), 1));
    again->erase();
  }
  return success();
}

/// A loop that only selects components of `class(t) :: self` needs no more than its declared type.
void narrowPolymorphicScalars(cuf::KernelOp loop) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(loop.getRegion(), captured);
  for (Value value : captured) {
    auto variable = value.getDefiningOp<hlfir::DeclareOp>();
    auto type = dyn_cast<fir::ClassType>(value.getType());
    if (!variable || !type || !isa<fir::RecordType>(type.getEleTy()) ||
        hlfir::Entity(variable.getBase()).mayBeOptional())
      continue;
    fir::FirOpBuilder builder = builderAt(loop);
    Value address = fir::BoxAddrOp::create(builder, loop.getLoc(), value);
    Value narrow = hlfir::DeclareOp::create(builder, loop.getLoc(), address, variable.getUniqName()).getBase();
    value.replaceUsesWithIf(narrow, [&](OpOperand &use) {
      return isa<hlfir::DesignateOp>(use.getOwner()) && loop->isProperAncestor(use.getOwner());
    });
  }
}

} // namespace

LogicalResult repairKernelLoops(ModuleOp unit) {
  for (auto loop : collect<cuf::KernelOp>(unit)) {
    if (loop->getParentOfType<cuf::KernelOp>() || runsOnDevice(loop->getParentOfType<func::FuncOp>()))
      return loop.emitError("a kernel loop in device code is not supported");
    if (failed(checkRectangular(loop)) || failed(removeRepeatedNest(loop)))
      return failure();
    narrowPolymorphicScalars(loop);
  }
  return success();
}

} // namespace fatlink
