// What the host does with device data: transfers, reads and addresses.
#include "Support.h"
#include "flang/Runtime/CUDA/common.h"

namespace fatlink {
namespace {

/// Whether the host would fault on it. Managed memory is the host's too.
bool isOutOfReach(Value value) {
  auto kind = dataAttributeOf(value);
  return kind == cuf::DataAttribute::Device || kind == cuf::DataAttribute::Constant;
}

/// The address of a descriptor of one side of a transfer.
Value describe(fir::FirOpBuilder &builder, Location loc, Value side, Type element) {
  if (isDescriptorReference(side.getType()))
    return side;
  if (fir::isa_trivial(side.getType()))
    side = spill(builder, loc, builder.convertWithSemantics(loc, element, side));
  // Of a declaration's two results, only the first knows its shape.
  if (auto variable = side.getDefiningOp<hlfir::DeclareOp>())
    side = variable.getBase();
  if (auto temporary = side.getDefiningOp<hlfir::AssociateOp>())
    side = temporary.getBase();
  return spill(builder, loc, hlfir::genVariableBox(loc, builder, hlfir::Entity(side)));
}

unsigned directionOf(cuf::DataTransferOp transfer) {
  if (transfer.getTransferKind() == cuf::DataTransferKind::HostDevice)
    return kHostToDevice;
  return transfer.getTransferKind() == cuf::DataTransferKind::DeviceHost ? kDeviceToHost : kDeviceToDevice;
}

/// flang's own lowering copies bytes even between different types, and loses the shapes of some operands. Here each
/// transfer gets two descriptors.
LogicalResult lowerTransfer(cuf::DataTransferOp transfer) {
  Location loc = transfer.getLoc();
  fir::FirOpBuilder builder = builderAt(transfer);
  Value from = transfer.getSrc(), to = transfer.getDst();
  Type element = hlfir::getFortranElementType(to.getType());
  if (fir::isRecordWithAllocatableMember(element))
    return emitError(loc, "a transfer of a derived type with allocatable components is not supported");

  hlfir::AssociateOp temporary;
  if (isa<hlfir::ExprType>(from.getType())) {
    temporary = hlfir::genAssociateExpr(loc, builder, hlfir::Entity(from), from.getType(), ".transfer");
    from = temporary.getBase();
  }
  auto variable = to.getDefiningOp<hlfir::DeclareOp>();
  bool isAllocatable = isDescriptorReference(to.getType()) && fir::isAllocatableType(to.getType());
  bool hasDeviceTwin = variable && isDeviceData(to) && variable.getMemref().getDefiningOp<fir::AddrOfOp>();
  StringRef entry = !isAllocatable ? "DescDescNoRealloc" : hasDeviceTwin ? "GlobalDescDesc" : "DescDesc";
  Type i32 = builder.getI32Type();
  callC(builder, loc, "_FortranACUFDataTransfer" + entry,
        withPlace(builder, loc,
                  {describe(builder, loc, to, element), describe(builder, loc, from, element),
                   builder.createIntegerConstant(loc, i32, directionOf(transfer))}));
  if (temporary)
    hlfir::EndAssociateOp::create(builder, loc, temporary);
  transfer.erase();
  return success();
}

/// Outside an assignment, as in `if (a_d(1) > 0)`, flang reads device memory as if it were the host's.
void transferBeforeReading(fir::LoadOp load) {
  if (!fir::isa_trivial(load.getType()) || !isOutOfReach(load.getMemref()))
    return;
  fir::FirOpBuilder builder = builderAt(load);
  Value copy = builder.createTemporary(load.getLoc(), load.getType());
  cuf::DataTransferOp::create(builder, load.getLoc(), load.getMemref(), copy, Value(),
                              cuf::DataTransferKind::DeviceHost);
  load.getMemrefMutable().assign(copy);
}

/// flang writes the default values of a device variable as if it were the host's. A host copy of one element gets them.
void initialiseByTransfer(Operation *op) {
  OpOperand *target = initialisedBy(op);
  if (!target || !isOutOfReach(target->get()))
    return;
  Value variable = target->get();
  if (auto conversion = variable.getDefiningOp<fir::ConvertOp>())
    variable = conversion.getValue();
  Location loc = op->getLoc();
  fir::FirOpBuilder builder = builderAt(op);
  Value element = builder.createTemporary(loc, hlfir::getFortranElementType(variable.getType()));
  target->set(isa<fir::CallOp>(op)
                  ? builder.createConvert(loc, target->get().getType(), builder.createBox(loc, element))
                  : element);
  builder.setInsertionPointAfter(op);
  cuf::DataTransferOp::create(builder, loc, element, variable, Value(), cuf::DataTransferKind::HostDevice);
}

/// The host cannot pack a section of a device array for a dummy argument that has to be contiguous.
void requireContiguous(hlfir::CopyInOp copy) {
  if (!isOutOfReach(copy.getVar()))
    return;
  Location loc = copy.getLoc();
  fir::FirOpBuilder builder = builderAt(copy);
  Value descriptor = builder.createConvert(loc, fir::BoxType::get(builder.getNoneType()), copy.getVar());
  callC(builder, loc, "_FortranACUFDescriptorCheckSection", withPlace(builder, loc, {descriptor}));
  for (Operation *copyOut : llvm::to_vector(copy.getWasCopied().getUsers()))
    copyOut->erase();
  copy.getCopiedIn().replaceAllUsesWith(copy.getVar());
  copy.erase();
}

LogicalResult checkNotComputedOnHost(Operation *op) {
  bool readsOperands = isa<hlfir::AssignOp, hlfir::YieldOp, hlfir::AsExprOp, hlfir::SumOp, hlfir::ProductOp,
                           hlfir::MaxvalOp, hlfir::MinvalOp, hlfir::MaxlocOp, hlfir::MinlocOp, hlfir::CountOp,
                           hlfir::AnyOp, hlfir::AllOp, hlfir::DotProductOp, hlfir::MatmulOp, hlfir::TransposeOp,
                           hlfir::CShiftOp, hlfir::EOShiftOp, hlfir::ReshapeOp>(op);
  if (readsOperands && llvm::any_of(op->getOperands(), [](Value operand) {
        return !fir::isa_trivial(operand.getType()) && isOutOfReach(operand);
      }))
    return op->emitError("the host cannot compute with device data here; assign it to a host variable first");
  return success();
}

/// Asks for a device variable's address at each use, because that depends on the current device.
void findAddressesAtUses(hlfir::DeclareOp variable) {
  auto symbol = variable.getMemref().getDefiningOp<fir::AddrOfOp>();
  if (!symbol || !isDeviceData(variable.getBase()) || isDescriptorReference(symbol.getType()) ||
      cast<fir::FortranVariableOpInterface>(*variable).isParameter())
    return;
  for (OpOperand &use : llvm::make_early_inc_range(variable->getUses())) {
    Location loc = use.getOwner()->getLoc();
    fir::FirOpBuilder builder = builderAt(use.getOwner());
    IRMapping mapping;
    mapping.map(symbol.getResult(), callC(builder, loc, "_FortranACUFGetDeviceAddress",
                                          withPlace(builder, loc, {symbol}), symbol.getType()));
    use.set(builder.clone(*variable, mapping)->getResult(cast<OpResult>(use.get()).getResultNumber()));
  }
}

} // namespace

LogicalResult lowerHostData(ModuleOp host) {
  for (auto function : collect<func::FuncOp>(host)) {
    // The dummy arguments of a `host, device` procedure look like device data.
    if (!runsOnDevice(function)) {
      if (function.walk([](Operation *op) { return WalkResult(checkNotComputedOnHost(op)); }).wasInterrupted())
        return failure();
      llvm::for_each(collect<Operation *>(function), initialiseByTransfer);
      llvm::for_each(collect<fir::LoadOp>(function), transferBeforeReading);
      llvm::for_each(collect<hlfir::CopyInOp>(function), requireContiguous);
    }
    for (auto transfer : collect<cuf::DataTransferOp>(function))
      if (failed(lowerTransfer(transfer)))
        return failure();
    llvm::for_each(collect<hlfir::DeclareOp>(function), findAddressesAtUses);
  }

  PassManager passes(host.getContext());
  passes.addPass(fir::createCUFOpConversion());
  if (failed(passes.run(host)))
    return failure();
  // With the attribute, flang would give the host's variables the device's address spaces.
  for (auto global : host.getOps<fir::GlobalOp>())
    global.removeDataAttrAttr();
  return success();
}

} // namespace fatlink
