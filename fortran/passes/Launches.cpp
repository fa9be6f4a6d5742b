// How arguments travel from a launch to its kernel: both sides of one convention.
//
// flang would hand the GPU the addresses of descriptors and VALUE copies that lie on the host's stack. Here they are
// part of the kernel's parameters. Such a copy cannot be absent, so each optional one adds a flag behind the others.
#include "Launches.h"

namespace fatlink {
namespace {

/// Whether FIR passes the address of something that the kernel needs a copy of.
bool isCopied(func::FuncOp kernel, unsigned index) {
  Type type = kernel.getArgumentTypes()[index];
  return isa<fir::BaseBoxType>(fir::unwrapRefType(type)) ||
         (fir::isa_ref_type(type) && kernel.getArgAttr(index, valueAttr));
}

bool hasFlag(func::FuncOp kernel, unsigned index) {
  return isCopied(kernel, index) && kernel.getArgAttr(index, fir::getOptionalAttrName());
}

LogicalResult checkParameters(func::FuncOp kernel, Location loc) {
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    Type content = fir::unwrapRefType(type);
    auto descriptor = dyn_cast<fir::BaseBoxType>(content);
    bool isKnown = descriptor ? isa<fir::BoxType>(descriptor) && !descriptor.isAssumedRank()
                              : fir::isa_ref_type(type) || fir::isa_trivial(type) || isa<fir::RecordType>(type);
    if (!isKnown)
      return emitError(loc) << "argument " << index + 1 << " of kernel '" << sourceName(kernel.getName())
                            << "' is not supported: it is a character, polymorphic, assumed-rank or procedure argument";
  }
  return success();
}

/// The address of a new array that holds the values.
Value buildArray(fir::FirOpBuilder &builder, Location loc, Type element, ValueRange values) {
  Value array = builder.createTemporary(loc, fir::SequenceType::get({int64_t(values.size() + 1)}, element));
  for (auto [index, value] : llvm::enumerate(values)) {
    Value position = builder.createIntegerConstant(loc, builder.getIndexType(), index);
    Value slot = fir::CoordinateOp::create(builder, loc, builder.getRefType(element), array, position);
    fir::StoreOp::create(builder, loc, builder.createConvert(loc, element, value), slot);
  }
  return array;
}

/// The address of a copy of an optional argument, which is left undefined if that is absent.
Value copyIfPresent(fir::FirOpBuilder &builder, Location loc, Value argument, Value isPresent) {
  Value copy = builder.createTemporary(loc, fir::unwrapRefType(argument.getType()));
  builder.genIfThen(loc, isPresent)
      .genThen([&] { fir::StoreOp::create(builder, loc, builder.loadIfRef(loc, argument), copy); })
      .end();
  return copy;
}

/// The `void **` that cudaLaunchKernel takes.
Value buildParameters(fir::FirOpBuilder &builder, Location loc, func::FuncOp kernel, ValueRange arguments) {
  SmallVector<Value> addresses, flags;
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    if (hasFlag(kernel, index)) {
      Value isPresent = fir::IsPresentOp::create(builder, loc, builder.getI1Type(), argument);
      flags.push_back(spill(builder, loc, arith::ExtUIOp::create(builder, loc, builder.getI32Type(), isPresent)));
      addresses.push_back(copyIfPresent(builder, loc, argument, isPresent));
    } else if (isCopied(kernel, index) && fir::isa_ref_type(argument.getType())) {
      addresses.push_back(argument);
    } else if (fir::isa_ref_type(argument.getType())) {
      addresses.push_back(spill(builder, loc, builder.createConvert(loc, builder.getI64Type(), argument)));
    } else {
      addresses.push_back(spill(builder, loc, argument));
    }
  }
  llvm::append_range(addresses, flags);
  return buildArray(builder, loc, builder.getI64Type(), addresses);
}

Value addressOf(fir::FirOpBuilder &builder, Location loc, func::FuncOp kernel) {
  Value function = fir::AddrOfOp::create(builder, loc, kernel.getFunctionType(), SymbolRefAttr::get(kernel));
  return builder.createConvert(loc, pointerType(builder), function);
}

/// Whether an argument is certain to lie in memory that only the host can reach.
bool isHostOnly(Value argument) {
  return !isDeviceData(argument) && !isDescriptorComponent(argument) &&
         !isDescriptorReference(baseOf(argument).getType()) &&
         isa_and_nonnull<fir::AllocaOp, fir::AllocMemOp, fir::AddrOfOp, hlfir::AssociateOp>(
             baseOf(argument).getDefiningOp());
}

LogicalResult lowerLaunch(cuf::KernelLaunchOp launch) {
  Location loc = launch.getLoc();
  if (runsOnDevice(launch->getParentOfType<func::FuncOp>()))
    return emitError(loc, "a launch from device code is not supported");
  auto kernel = SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(launch, launch.getCallee());
  if (!kernel || !isKernel(kernel) || kernel.getNumArguments() != launch.getArgs().size())
    return emitError(loc, "a launch needs a kernel with an explicit interface");
  if (failed(checkParameters(kernel, loc)))
    return failure();
  for (auto [index, argument] : llvm::enumerate(launch.getArgs()))
    if (!kernel.getArgAttr(index, valueAttr) && isHostOnly(argument))
      return emitError(loc) << "argument " << index + 1 << " is in the host's memory, which a kernel cannot reach; "
                            << "give it the DEVICE or MANAGED attribute, or the dummy argument VALUE";

  fir::FirOpBuilder builder = builderAt(launch);
  SmallVector<Value> operands = {addressOf(builder, loc, kernel)};
  for (Value size : {launch.getGridX(), launch.getGridY(), launch.getGridZ(), launch.getBlockX(), launch.getBlockY(),
                     launch.getBlockZ()})
    operands.push_back(builder.createConvert(loc, builder.getI64Type(), size));
  Value null = builder.createNullConstant(loc, pointerType(builder));
  operands.push_back(launch.getStream() ? launch.getStream() : null);
  operands.push_back(launch.getBytes() ? launch.getBytes()
                                       : builder.createIntegerConstant(loc, builder.getI32Type(), 0));
  operands.append({buildParameters(builder, loc, kernel, launch.getArgs()), null});
  bool isCooperative = procedureKind(kernel) == cuf::ProcAttribute::GridGlobal;
  callC(builder, loc, isCooperative ? "_FortranACUFLaunchCooperativeKernel" : "_FortranACUFLaunchKernel", operands);
  launch.erase();
  return success();
}

/// The kernel's copy of a descriptor does not go back to the host.
LogicalResult checkNotReassociated(BlockArgument parameter) {
  for (Operation *variable : parameter.getUsers())
    for (Operation *user : variable->getUsers())
      if (isa<fir::StoreOp>(user))
        return user->emitError("a kernel cannot allocate its argument, or change what it points to");
  return success();
}

/// Each thread would give the argument its default values anew, and so undo the work of the others.
LogicalResult checkNotInitialised(func::FuncOp kernel) {
  for (Operation *op : collect<Operation *>(kernel))
    if (OpOperand *target = initialisedBy(op); target && isa<BlockArgument>(baseOf(target->get())))
      return op->emitError("a kernel's argument cannot be INTENT(OUT) if its type has default values; use INOUT");
  return success();
}

LogicalResult receiveParameters(func::FuncOp kernel) {
  Location loc = kernel.getLoc();
  if (failed(checkParameters(kernel, loc)) || failed(checkNotInitialised(kernel)))
    return failure();
  if (kernel->hasAttr(cuf::getClusterDimsAttrName()))
    return emitError(loc, "clusters of thread blocks are not supported");
  fir::FirOpBuilder builder = builderAt(&kernel.front().front());
  for (unsigned index : llvm::seq(kernel.getNumArguments())) {
    BlockArgument parameter = kernel.getArgument(index);
    Type type = parameter.getType();
    if (isDescriptorReference(type) && failed(checkNotReassociated(parameter)))
      return failure();
    // flang would split these in two, as the host's calling convention does.
    bool isAggregate = isa<ComplexType, fir::RecordType>(type);
    if (isAggregate) {
      parameter.setType(builder.getRefType(type));
      auto value = fir::LoadOp::create(builder, loc, parameter);
      parameter.replaceAllUsesExcept(value, value);
    }
    if (isAggregate || isCopied(kernel, index))
      kernel.setArgAttr(index, copiedAttr, builder.getUnitAttr());
    if (hasFlag(kernel, index)) {
      unsigned last = kernel.getNumArguments();
      (void)kernel.insertArgument(last, builder.getI32Type(), {}, loc);
      Value isPresent = arith::TruncIOp::create(builder, loc, builder.getI1Type(), kernel.getArgument(last));
      auto choice =
          arith::SelectOp::create(builder, loc, isPresent, parameter, fir::AbsentOp::create(builder, loc, type));
      parameter.replaceAllUsesExcept(choice, choice);
    }
  }
  kernel.setType(builder.getFunctionType(kernel.front().getArgumentTypes(), {}));
  kernel->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), builder.getUnitAttr());
  if (auto bounds = kernel->getAttrOfType<cuf::LaunchBoundsAttr>(cuf::getLaunchBoundsAttrName())) {
    int32_t threads = bounds.getMaxTPB().getInt();
    kernel->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(), builder.getDenseI32ArrayAttr({threads}));
    kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(), bounds.getMinBPM());
  }
  return success();
}

} // namespace

void launchLoop(fir::FirOpBuilder &builder, Location loc, func::FuncOp kernel, ValueRange plan, Value stream,
                ValueRange arguments) {
  callC(builder, loc, runtimePrefix + "launch_loop",
        {addressOf(builder, loc, kernel), buildArray(builder, loc, builder.getI64Type(), plan), stream,
         buildParameters(builder, loc, kernel, arguments)});
}

LogicalResult lowerLaunches(ModuleOp unit) {
  return success(
      llvm::all_of(collect<cuf::KernelLaunchOp>(unit), [](auto launch) { return succeeded(lowerLaunch(launch)); }));
}

LogicalResult lowerKernelParameters(ModuleOp device) {
  for (auto function : device.getOps<func::FuncOp>())
    if (isKernel(function) && !function.isDeclaration() && failed(receiveParameters(function)))
      return failure();
  return success();
}

} // namespace fatlink
