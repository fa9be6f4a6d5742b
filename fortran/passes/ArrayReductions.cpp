// cudafor's SUM, MAXVAL and MINVAL of a device array. Each call becomes a kernel loop of the caller, so no library has
// to hold kernels for every architecture.
#include "Reductions.h"
#include "flang/Optimizer/Builder/IntrinsicCall.h"

namespace fatlink {
namespace {
using Operator = fir::ReduceOperationEnum;

std::optional<Operator> operatorCalledBy(fir::CallOp call) {
  StringRef name = calleeName(call);
  return llvm::StringSwitch<std::optional<Operator>>(name)
      .StartsWith("_QMcudaforPdevice_sum_", Operator::Add)
      .StartsWith("_QMcudaforPdevice_maxval_", Operator::MAX)
      .StartsWith("_QMcudaforPdevice_minval_", Operator::MIN)
      .Default(std::nullopt);
}

/// The result for an array without elements.
Value emptyResult(fir::FirOpBuilder &builder, Location loc, Operator kind, Type type) {
  if (auto real = dyn_cast<FloatType>(type); real && kind != Operator::Add)
    return builder.createRealConstant(loc, type, APFloat::getLargest(real.getFloatSemantics(), kind == Operator::MAX));
  return identityOf(builder, loc, kind, type);
}

Value combine(fir::FirOpBuilder &builder, Location loc, Operator kind, Value old, Value element) {
  if (kind != Operator::Add)
    return (kind == Operator::MAX ? fir::genMax : fir::genMin)(builder, loc, {element, old});
  if (isa<ComplexType>(old.getType()))
    return fir::AddcOp::create(builder, loc, old, element);
  if (isa<FloatType>(old.getType()))
    return arith::AddFOp::create(builder, loc, old, element);
  return arith::AddIOp::create(builder, loc, old, element);
}

/// Opens a kernel loop over the array, and returns the indices of an element.
SmallVector<Value> openKernelLoop(fir::FirOpBuilder &builder, Location loc, hlfir::Entity array, Value stream) {
  if (stream.getDefiningOp<fir::AbsentOp>()) {
    Value start = fir::BoxAddrOp::create(builder, loc, array);
    stream = spill(builder, loc, callC(builder, loc, runtimePrefix + "stream_of", start, builder.getI64Type()));
  }
  auto extents = llvm::to_vector(llvm::reverse(hlfir::genExtentsVector(loc, builder, array)));
  SmallVector<Value> ones(extents.size(), builder.createIntegerConstant(loc, builder.getIndexType(), 1));
  auto loop = cuf::KernelOp::create(builder, loc, ValueRange(), ValueRange(), stream, ones, extents, ones,
                                    builder.getI64IntegerAttr(extents.size()), ValueRange(), ArrayAttr());
  Block *body =
      builder.createBlock(&loop.getRegion(), {}, ValueRange(ones).getTypes(), SmallVector<Location>(ones.size(), loc));
  builder.setInsertionPoint(fir::FirEndOp::create(builder, loc));
  return llvm::to_vector_of<Value>(llvm::reverse(body->getArguments()));
}

SmallVector<Value> openPlainLoop(fir::FirOpBuilder &builder, Location loc, hlfir::Entity array) {
  hlfir::LoopNest nest = hlfir::genLoopNest(loc, builder, hlfir::genExtentsVector(loc, builder, array));
  builder.setInsertionPointToStart(nest.body);
  return llvm::to_vector_of<Value>(nest.oneBasedIndices);
}

LogicalResult expand(fir::CallOp call, Operator kind) {
  Value argument = call.getArgs()[0];
  while (auto conversion = argument.getDefiningOp<fir::ConvertOp>())
    argument = conversion.getValue();
  hlfir::Entity array(argument);
  if (array.isAssumedRank() || array.isScalar())
    return call.emitError("the reduction of a device array needs an array of known rank");

  Location loc = call.getLoc();
  fir::FirOpBuilder builder = builderAt(call);
  Value storage = spill(builder, loc, emptyResult(builder, loc, kind, call.getResult(0).getType()));
  Value result = hlfir::DeclareOp::create(builder, loc, storage, ".reduction").getBase();
  bool isOnDevice = call->getParentOfType<cuf::KernelOp>() || runsOnDevice(call->getParentOfType<func::FuncOp>());
  // Under -gpu=managed, host arrays come here too. A component does not show its attribute.
  bool isHostArray = !isDeviceData(array) && !isDescriptorComponent(array);
  SmallVector<Value> indices = isOnDevice || isHostArray ? openPlainLoop(builder, loc, array)
                                                         : openKernelLoop(builder, loc, array, call.getArgs()[1]);
  Value element = fir::LoadOp::create(builder, loc, hlfir::getElementAt(loc, builder, array, indices));
  Value old = fir::LoadOp::create(builder, loc, result);
  hlfir::AssignOp::create(builder, loc, combine(builder, loc, kind, old, element), result);

  builder.setInsertionPoint(call);
  call.getResult(0).replaceAllUsesWith(fir::LoadOp::create(builder, loc, result));
  call.erase();
  return success();
}

} // namespace

LogicalResult expandArrayReductions(ModuleOp unit) {
  for (auto call : collect<fir::CallOp>(unit))
    if (std::optional<Operator> kind = operatorCalledBy(call); kind && failed(expand(call, *kind)))
      return failure();
  return success();
}

} // namespace fatlink
