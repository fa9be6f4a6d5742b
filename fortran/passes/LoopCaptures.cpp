// How the host's values and variables reach the kernel of a loop, and how scalars come back from it.
#include "LoopScalars.h"
#include "Outline.h"
#include "Reductions.h"

namespace fatlink {
namespace {

Value sizeOf(Outline &outline, fir::FirOpBuilder &builder, Value address) {
  return outline.number(builder, layoutOf(fir::unwrapRefType(address.getType()), outline.loop).first);
}

StringRef whyCarried(const Access &read) {
  if (read.effect == Effect::Unknown && isa<fir::CallOp>(read.op))
    return "may carry a value between iterations of a kernel loop through this call; give the dummy argument that "
           "receives it an intent";
  if (read.effect == Effect::Read)
    return "carries a value between iterations of a kernel loop, and is no reduction";
  return "may carry a value between iterations of a kernel loop here; assign all of it earlier in the iteration";
}

class Captures {
public:
  explicit Captures(Outline &outline)
      : outline(outline), loop(outline.loop), loc(outline.loc), device(outline.device), mapping(outline.mapping) {}

  LogicalResult run() {
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(loop.getRegion(), captured);
    for (Value value : captured)
      capture(value);
    return failure(hasFailed);
  }

private:
  Outline &outline;
  cuf::KernelOp loop;
  Location loc;
  fir::FirOpBuilder &device;
  IRMapping &mapping;
  DominanceInfo dominance;
  bool hasFailed = false;

  void refuse(Location place, hlfir::DeclareOp variable, const Twine &reason) {
    emitError(place) << "'" << sourceName(variable.getUniqName()) << "' " << reason;
    hasFailed = true;
  }

  /// Gives the kernel a copy of what `address` points to, or of a descriptor.
  Value passCopy(Value address, bool isOptional) {
    auto parameter = cast<BlockArgument>(outline.pass(address));
    outline.kernel.setArgAttr(parameter.getArgNumber(), valueAttr, device.getUnitAttr());
    if (isOptional)
      outline.kernel.setArgAttr(parameter.getArgNumber(), fir::getOptionalAttrName(), device.getUnitAttr());
    return parameter;
  }

  bool isIndex(hlfir::DeclareOp variable) {
    return llvm::any_of(llvm::seq(loop.getRegion().getNumArguments()), [&](unsigned level) {
      fir::StoreOp store = storeOfIndex(loop, level);
      return store && store.getMemref().getDefiningOp() == variable;
    });
  }

  /// Whether the kernel is better off computing a value itself, or has to.
  static bool isRecomputed(Operation *op) {
    // Extents are made of these, and LLVM does better if it sees that they fit in 32 bits.
    if (isa_and_nonnull<fir::ConvertOp, arith::SelectOp, arith::CmpIOp>(op))
      return fir::isa_integer(op->getResult(0).getType()) && fir::isa_integer(op->getOperand(0).getType());
    return isa_and_nonnull<arith::ConstantOp, fir::ShapeOp, fir::ShapeShiftOp, fir::ShiftOp, fir::UndefOp, fir::ZeroOp,
                           fir::AssumedSizeExtentOp, fir::AddrOfOp, fir::AllocaOp>(op);
  }

  /// flang loads `n` once for each array `a(n)`. With one parameter for all, LLVM can share their arithmetic.
  Value findCapturedTwin(Operation *op) {
    auto load = dyn_cast_or_null<fir::LoadOp>(op);
    auto changesNothing = [](Operation &op) {
      return isa<fir::LoadOp, fir::AllocaOp, cuf::AllocOp, hlfir::DeclareOp>(op) || isMemoryEffectFree(&op);
    };
    for (Value argument : outline.arguments) {
      auto twin = argument.getDefiningOp<fir::LoadOp>();
      if (!load || !twin || twin.getMemref() != load.getMemref() || twin->getBlock() != load->getBlock())
        continue;
      auto [first, last] = twin->isBeforeInBlock(load) ? std::pair(twin, load) : std::pair(load, twin);
      if (std::all_of(first->getIterator(), last->getIterator(), changesNothing))
        return mapping.contains(argument) ? argument : Value();
    }
    return {};
  }

  /// The kernel's counterpart of a value of the host.
  Value capture(Value value) {
    if (Value known = mapping.lookupOrNull(value))
      return known;
    Operation *op = value.getDefiningOp();
    if (auto variable = dyn_cast_or_null<hlfir::DeclareOp>(op)) {
      captureVariable(variable);
    } else if (isRecomputed(op)) {
      for (Value operand : op->getOperands())
        capture(operand);
      device.clone(*op, mapping);
    } else if (Value twin = findCapturedTwin(op)) {
      mapping.map(value, mapping.lookup(twin));
    } else {
      mapping.map(value, outline.pass(value));
    }
    return mapping.lookup(value);
  }

  void captureVariable(hlfir::DeclareOp variable) {
    Value storage = storageOf(variable);
    Value shape = variable.getShape() ? capture(variable.getShape()) : Value();
    auto lengths = llvm::map_to_vector(variable.getTypeparams(), [&](Value length) { return capture(length); });
    auto copy = hlfir::DeclareOp::create(device, variable.getLoc(), storage, variable.getUniqName(), shape, lengths,
                                         /*dummy_scope=*/nullptr, /*storage=*/nullptr, /*storage_offset=*/0,
                                         variable.getFortranAttrsAttr());
    mapping.map(variable.getResults(), copy.getResults());
  }

  /// Where the kernel finds a variable.
  Value storageOf(hlfir::DeclareOp variable) {
    hlfir::Entity entity(variable.getBase());
    Value address = variable.getMemref();
    bool isOptional = entity.mayBeOptional(), isReachable = isDeviceData(entity) || isDescriptorComponent(entity);
    if (entity.isParameter())
      return capture(address);
    if (!isReachable && (entity.isArray() || entity.isBoxAddressOrValue() || entity.isCharacter())) {
      refuse(loc, variable, "is in the host's memory, which a kernel loop cannot reach");
      return address;
    }
    if (entity.isBoxAddressOrValue() && fir::isa_box_type(fir::unwrapRefType(address.getType())))
      return passCopy(address, isOptional);

    if (isIndex(variable))
      return temporaryLike(address);
    if (!isReachable && isa<fir::PointerType>(address.getType()) && !writesOf(loop, variable).empty())
      refuse(loc, variable, "shares its storage through EQUIVALENCE, so a kernel loop cannot assign it");
    auto reduction = entity.isScalar() ? reductionOf(loop, variable) : std::nullopt;
    if (reduction)
      return addReduction(variable, *reduction, isReachable);
    if (!isReachable)
      return addPrivate(variable, isOptional);
    return entity.isScalar() && isScratch(loop, variable) ? addDeviceScratch(variable, isOptional) : capture(address);
  }

  Value addReduction(hlfir::DeclareOp variable, fir::ReduceOperationEnum kind, bool isReachable) {
    Type type = fir::unwrapRefType(variable.getMemref().getType());
    if (!canReduce(kind, type)) {
      refuse(loc, variable, "has a type for which this reduction is not supported");
      return variable.getMemref();
    }
    Value destination = isReachable ? capture(variable.getMemref()) : outline.pass(lendToDevice(variable));
    outline.results.push_back({kind, spill(device, loc, identityOf(device, loc, kind, type)), destination, {}, {}});
    return outline.results.back().own;
  }

  /// Each thread has its own copy of a host scalar.
  Value addPrivate(hlfir::DeclareOp variable, bool isOptional) {
    Value address = variable.getMemref();
    if (std::optional<Access> read = findCarriedRead(loop, variable))
      refuse(read->op->getLoc(), variable, whyCarried(*read));
    if (writesOf(loop, variable).empty())
      return passCopy(address, isOptional);
    bool isResult = isReadAfter(loop, variable, dominance);
    if (!isResult && !isOptional && !readsValueFromBefore(loop, variable))
      return temporaryLike(address);

    Value own = passCopy(address, isOptional);
    if (!isOptional)
      own = spill(device, loc, fir::LoadOp::create(device, loc, own));
    return isResult ? keepLastValue(variable, own) : own;
  }

  /// Shared by all threads, such a scalar would give each iteration the values of the others.
  Value addDeviceScratch(hlfir::DeclareOp variable, bool isOptional) {
    Value address = capture(variable.getMemref());
    if (!isOptional && !hlfir::Entity(variable.getBase()).isCharacter())
      return keepLastValue(variable, spill(device, loc, fir::LoadOp::create(device, loc, address)));
    refuse(loc, variable, "is shared by all threads, and each iteration of this kernel loop uses it for its own value");
    return address;
  }

  /// Gives a variable the value that the last iteration to assign `own` has left there.
  Value keepLastValue(hlfir::DeclareOp variable, Value own) {
    if (!isWrittenAsOne(loop, variable))
      refuse(loc, variable, "is used after this kernel loop, whose iterations may each assign other parts of it");
    Value lastWrite = spill(device, loc, outline.number(device, 0));
    outline.results.push_back({{}, own, outline.pass(lendToDevice(variable)), lastWrite, writesOf(loop, variable)});
    return own;
  }

  Value temporaryLike(Value address) { return device.createTemporary(loc, fir::unwrapRefType(address.getType())); }

  /// A copy of a scalar in device memory, which comes back after the launch.
  Value lendToDevice(hlfir::DeclareOp variable) {
    bool isOnDevice = isDeviceData(variable.getBase());
    Value address = isOnDevice ? variable.getBase() : variable.getMemref();
    Value size = sizeOf(outline, outline.host, address);
    Value copy = callC(outline.host, loc, runtimePrefix + (isOnDevice ? "lend_from_device" : "lend"),
                       withPlace(outline.host, loc, {address, size, outline.stream}), address.getType());
    outline.afterLaunch.push_back([&outline = outline, isOnDevice, address, copy, size] {
      callC(outline.host, outline.loc, runtimePrefix + (isOnDevice ? "take_back_to_device" : "take_back"),
            withPlace(outline.host, outline.loc, {address, copy, size, outline.stream}));
    });
    return copy;
  }
};

} // namespace

LogicalResult captureValues(Outline &outline) { return Captures(outline).run(); }

void handOver(Outline &outline, const Result &result) {
  fir::FirOpBuilder &device = outline.device;
  Location loc = outline.loc;
  if (result.reduction)
    return contribute(device, loc, *result.reduction, result.destination, fir::LoadOp::create(device, loc, result.own));
  Value position = fir::LoadOp::create(device, loc, result.lastWrite);
  callC(device, loc, runtimePrefix + "keep_last",
        {result.destination, result.own, sizeOf(outline, device, result.own), position});
}

} // namespace fatlink
