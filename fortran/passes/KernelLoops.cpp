// Turns each `!$cuf kernel do` into a kernel and its launch. No pass of flang 22 does.
//
// The innermost loop runs along x, and the next two along y and z:
//
//     kernel(skipped_y, skipped_z, count_x, ..., variables...) {
//       for (y = (skipped_y + blockIdx.y) * blockDim.y + threadIdx.y; y < count_y; y += gridDim.y * blockDim.y)
//         for (x = blockIdx.x * blockDim.x + threadIdx.x; x < count_x; x += gridDim.x * blockDim.x)
//           body(lower_x + x * step_x, lower_y + y * step_y);
//       hand over reductions and last values;
//     }
//
// Where the grid is left to us and nothing is handed over, the runtime gives each iteration a thread, and every `for`
// is an `if`. A grid holds few blocks along y and z, so that may take several launches, which `skipped` tells apart.
#include "Launches.h"
#include "LoopScalars.h"
#include "Reductions.h"

namespace fatlink {
namespace {

constexpr unsigned gridRank = 3;

template <class X, class Y, class Z> Value readRegister(fir::FirOpBuilder &builder, Location loc, unsigned axis) {
  Type type = builder.getI32Type();
  if (axis == 0)
    return X::create(builder, loc, type);
  return axis == 1 ? Y::create(builder, loc, type).getResult() : Z::create(builder, loc, type).getResult();
}

/// The store with which flang sets a loop's variable, or null.
fir::StoreOp storeOfIndex(cuf::KernelOp loop, unsigned level) {
  Value index = loop.getRegion().getArgument(level);
  if (index.hasOneUse() && isa<fir::ConvertOp>(*index.user_begin()))
    index = index.user_begin()->getResult(0);
  return index.hasOneUse() ? dyn_cast<fir::StoreOp>(*index.user_begin()) : nullptr;
}

/// One loop of the nest, in the kernel.
struct Range {
  Value count, lower, step;
  /// The type of the loop's variable. 32-bit arithmetic is cheaper on a GPU.
  Type type;
};

/// A scalar whose value the threads hand over when they have run their iterations.
struct Result {
  std::optional<fir::ReduceOperationEnum> reduction; // otherwise the value of the last iteration that wrote it
  Value own, destination;                            // in the kernel
  Value lastWrite;                                   // the number of that iteration, in the kernel
  SmallVector<Operation *> writes;
};

class Outliner {
public:
  Outliner(cuf::KernelOp loop, StringRef name)
      : loop(loop), loc(loop.getLoc()), host(builderAt(loop)), device(builderAt(loop->getParentOfType<func::FuncOp>())),
        kernel(func::FuncOp::create(device, loc, name, device.getFunctionType({}, {}))) {
    kernel->setAttr(cuf::getProcAttrName(), cuf::ProcAttributeAttr::get(loc.getContext(), cuf::ProcAttribute::Global));
    device.setInsertionPointToStart(kernel.addEntryBlock());
    stream = loop.getStream() ? loop.getStream() : host.createNullConstant(loc, host.getRefType(host.getI64Type()));
  }

  LogicalResult run() {
    // The runtime fills in the first parameters.
    for (unsigned axis = 1; axis < gridRank; axis++)
      skipped[axis] = pass(host.createIntegerConstant(loc, host.getI32Type(), 0));
    for (unsigned level = 0; level < loop.getLowerbound().size(); level++)
      addRange(level);
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(loop.getRegion(), captured);
    for (Value value : captured)
      capture(value);
    if (hasFailed)
      return failure();

    isStrided =
        !results.empty() || !llvm::all_of(loop.getGrid(), [](Value size) { return matchPattern(size, m_Zero()); });
    buildNest();
    for (Result &result : results)
      handOver(result);
    func::ReturnOp::create(device, loc);
    declareParameters();
    launch();
    loop.erase();
    return success();
  }

private:
  cuf::KernelOp loop;
  Location loc;
  fir::FirOpBuilder host, device;
  func::FuncOp kernel;
  DominanceInfo dominance;
  IRMapping mapping;
  Value stream, skipped[gridRank];
  SmallVector<Value> arguments, hostCounts;
  SmallVector<std::pair<unsigned, StringRef>> parameterMarks;
  SmallVector<Range> ranges;
  SmallVector<Result> results;
  SmallVector<std::function<void()>> afterLaunch;
  DenseSet<Operation *> loopVariables;
  bool isStrided = false, hasFailed = false;

  Value number(fir::FirOpBuilder &builder, int64_t value) {
    return builder.createIntegerConstant(loc, builder.getI64Type(), value);
  }

  void refuse(Location place, hlfir::DeclareOp variable, const Twine &reason) {
    emitError(place) << "'" << sourceName(variable.getUniqName()) << "' " << reason;
    hasFailed = true;
  }

  Value pass(Value value) {
    arguments.push_back(value);
    return kernel.front().addArgument(value.getType(), loc);
  }

  /// Gives the kernel a copy of what `address` points to, or of a descriptor.
  Value passCopy(Value address, bool isOptional) {
    parameterMarks.emplace_back(arguments.size(), valueAttr);
    if (isOptional)
      parameterMarks.emplace_back(arguments.size(), fir::getOptionalAttrName());
    return pass(address);
  }

  void declareParameters() {
    kernel.setType(device.getFunctionType(kernel.front().getArgumentTypes(), {}));
    for (auto [index, name] : parameterMarks)
      kernel.setArgAttr(index, name, device.getUnitAttr());
  }

  void addRange(unsigned level) {
    Value lower = loop.getLowerbound()[level], step = loop.getStep()[level];
    Value count = host.genExtentFromTriplet(loc, lower, loop.getUpperbound()[level], step, host.getI64Type());
    Type type = host.getI64Type();
    if (fir::StoreOp store = storeOfIndex(loop, level)) {
      loopVariables.insert(store.getMemref().getDefiningOp());
      if (auto integer = dyn_cast<IntegerType>(store.getValue().getType()); integer && integer.getWidth() <= 32)
        type = host.getI32Type();
      if (level == 0)
        setFinalIndex(store, count);
    }
    hostCounts.push_back(count);
    auto bound = [&](Value value) {
      std::optional<int64_t> constant = fir::getIntIfConstant(value);
      return constant ? device.createIntegerConstant(loc, type, *constant) : pass(host.createConvert(loc, type, value));
    };
    ranges.push_back({pass(host.createConvert(loc, type, count)), bound(lower), bound(step), type});
  }

  /// Leaves the outermost variable as an ordinary DO loop would.
  void setFinalIndex(fir::StoreOp store, Value count) {
    afterLaunch.push_back([this, count, variable = store.getMemref(), type = store.getValue().getType()] {
      auto wide = [&](Value value) { return host.createConvert(loc, count.getType(), value); };
      Value distance = arith::MulIOp::create(host, loc, count, wide(loop.getStep()[0]));
      Value index = arith::AddIOp::create(host, loc, wide(loop.getLowerbound()[0]), distance);
      if (!isDeviceData(variable))
        fir::StoreOp::create(host, loc, host.createConvert(loc, type, index), variable);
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
    for (Value argument : arguments) {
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
      mapping.map(value, pass(value));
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

    auto reduction = entity.isScalar() ? reductionOf(loop, variable) : std::nullopt;
    if (reduction)
      return addReduction(variable, *reduction, isReachable);
    return isReachable && !loopVariables.contains(variable) ? capture(address) : addPrivate(variable, isOptional);
  }

  Value addReduction(hlfir::DeclareOp variable, fir::ReduceOperationEnum kind, bool isReachable) {
    Type type = fir::unwrapRefType(variable.getMemref().getType());
    if (!canReduce(kind, type)) {
      refuse(loc, variable, "has a type for which this reduction is not supported");
      return variable.getMemref();
    }
    Value destination = isReachable ? capture(variable.getMemref()) : pass(lendToDevice(variable));
    results.push_back({kind, spill(device, loc, identityOf(device, loc, kind, type)), destination, {}, {}});
    return results.back().own;
  }

  /// Each thread has its own copy of a host scalar.
  Value addPrivate(hlfir::DeclareOp variable, bool isOptional) {
    Value address = variable.getMemref();
    if (loopVariables.contains(variable))
      return device.createTemporary(loc, fir::unwrapRefType(address.getType()));
    if (Operation *read = findCarriedRead(loop, variable))
      refuse(read->getLoc(), variable, "carries a value between iterations of a kernel loop, and is no reduction");
    Value own = passCopy(address, isOptional);
    SmallVector<Operation *> writes = writesOf(loop, variable);
    if (writes.empty())
      return own;
    if (!isOptional)
      own = spill(device, loc, fir::LoadOp::create(device, loc, own));
    if (isReadAfter(loop, variable, dominance))
      results.push_back({{}, own, pass(lendToDevice(variable)), spill(device, loc, number(device, 0)), writes});
    return own;
  }

  Value sizeOf(fir::FirOpBuilder &builder, Value address) {
    return number(builder, layoutOf(fir::unwrapRefType(address.getType()), loop).first);
  }

  /// A copy of a host scalar in device memory, which comes back after the launch.
  Value lendToDevice(hlfir::DeclareOp variable) {
    Value address = variable.getMemref(), size = sizeOf(host, address);
    Value copy =
        callC(host, loc, runtimePrefix + "lend", withPlace(host, loc, {address, size, stream}), address.getType());
    afterLaunch.push_back(
        [=] { callC(host, loc, runtimePrefix + "take_back", withPlace(host, loc, {address, copy, size, stream})); });
    return copy;
  }

  /// Opens one loop of the nest, and returns its iteration, from 0. `done` becomes the block that ends an iteration.
  Value openLoop(const Range &range, unsigned axis, Block *&done) {
    // The stride can carry an index past the end of its type.
    Type type = isStrided || axis >= gridRank ? device.getI64Type() : range.type;
    auto widen = [&](Value value) -> Value {
      return value.getType() == type ? value : arith::ExtUIOp::create(device, loc, type, value);
    };
    Value first = number(device, 0), stride = number(device, 1);
    if (axis < gridRank) {
      using namespace NVVM;
      Value block = readRegister<BlockIdXOp, BlockIdYOp, BlockIdZOp>(device, loc, axis);
      if (axis > 0 && !isStrided)
        block = arith::AddIOp::create(device, loc, block, skipped[axis]);
      Value width = widen(readRegister<BlockDimXOp, BlockDimYOp, BlockDimZOp>(device, loc, axis));
      Value thread = widen(readRegister<ThreadIdXOp, ThreadIdYOp, ThreadIdZOp>(device, loc, axis));
      first = arith::AddIOp::create(device, loc, arith::MulIOp::create(device, loc, widen(block), width), thread);
      Value blocks = widen(readRegister<GridDimXOp, GridDimYOp, GridDimZOp>(device, loc, axis));
      stride = arith::MulIOp::create(device, loc, blocks, width);
    }

    Block *test = kernel.addBlock(), *body = kernel.addBlock(), *next = kernel.addBlock();
    Value iteration = test->addArgument(type, loc), count = widen(range.count);
    cf::BranchOp::create(device, loc, test, first);
    device.setInsertionPointToEnd(test);
    Value isInside = arith::CmpIOp::create(device, loc, arith::CmpIPredicate::ult, iteration, count);
    cf::CondBranchOp::create(device, loc, isInside, body, done);
    device.setInsertionPointToEnd(next);
    if (isStrided || axis >= gridRank)
      cf::BranchOp::create(device, loc, test, arith::AddIOp::create(device, loc, iteration, stride).getResult());
    else
      cf::BranchOp::create(device, loc, done);
    device.setInsertionPointToEnd(body);
    done = next;
    return iteration;
  }

  void buildNest() {
    Block *exit = kernel.addBlock(), *done = exit;
    SmallVector<Value> indices;
    Value position = number(device, 0);
    for (auto [level, range] : llvm::enumerate(ranges)) {
      Value iteration = openLoop(range, ranges.size() - 1 - level, done);
      auto wide = [&](Value value) { return device.createConvert(loc, device.getI64Type(), value); };
      position = arith::MulIOp::create(device, loc, position, wide(range.count));
      position = arith::AddIOp::create(device, loc, position, wide(iteration));
      Value distance = arith::MulIOp::create(device, loc, device.createConvert(loc, range.type, iteration), range.step);
      // The index fits its type. With a constant step of 1, so does the distance of a loop that Fortran can count.
      auto flags =
          matchPattern(range.step, m_One()) ? arith::IntegerOverflowFlags::nsw : arith::IntegerOverflowFlags::none;
      Value index = arith::AddIOp::create(device, loc, range.lower, distance, flags);
      indices.push_back(device.createConvert(loc, device.getIndexType(), index));
    }
    position = arith::AddIOp::create(device, loc, position, number(device, 1));
    cloneBody(indices, done);
    for (Result &result : results)
      for (Operation *write : result.writes) {
        device.setInsertionPoint(mapping.lookup(write));
        fir::StoreOp::create(device, loc, position, result.lastWrite);
      }
    device.setInsertionPointToEnd(exit);
  }

  void cloneBody(ValueRange indices, Block *done) {
    loop.getRegion().cloneInto(&kernel.getBody(), mapping);
    cf::BranchOp::create(device, loc, mapping.lookup(&loop.getRegion().front()), indices);
    for (auto end : collect<fir::FirEndOp>(kernel)) {
      if (end->getParentOp() != kernel)
        continue;
      device.setInsertionPoint(end);
      cf::BranchOp::create(device, loc, done);
      end.erase();
    }
    for (auto local : collect<fir::AllocaOp>(kernel))
      if (local->getNumOperands() == 0)
        local->moveBefore(&kernel.front(), kernel.front().begin());
  }

  void handOver(const Result &result) {
    if (result.reduction)
      return contribute(device, loc, *result.reduction, result.destination,
                        fir::LoadOp::create(device, loc, result.own));
    Value position = fir::LoadOp::create(device, loc, result.lastWrite);
    callC(device, loc, runtimePrefix + "keep_last",
          {result.destination, result.own, sizeOf(device, result.own), position});
  }

  /// The plan is `LoopPlan` of the runtime. In its sizes, 0 stands for `*`.
  void launch() {
    SmallVector<Value> sizes;
    for (ValueRange given : {ValueRange(loop.getGrid()), ValueRange(loop.getBlock())})
      for (unsigned axis = 0; axis < gridRank; axis++) {
        bool isOpen = given.empty() || (given.size() == 1 && matchPattern(given[0], m_Zero()));
        sizes.push_back(axis < given.size() ? given[axis]
                                            : host.createIntegerConstant(loc, host.getI32Type(), !isOpen));
      }
    SmallVector<Value> plan = {number(host, std::min<size_t>(ranges.size(), gridRank)), number(host, isStrided)};
    for (unsigned axis = 0; axis < gridRank; axis++)
      plan.push_back(axis < ranges.size() ? hostCounts[ranges.size() - 1 - axis] : number(host, 1));
    llvm::append_range(plan, sizes);
    launchLoop(host, loc, kernel, plan, stream, arguments);
    for (auto &step : afterLaunch)
      step();
  }
};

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

/// A name that is unique in the program, and tells a profiler's user where the loop is.
std::string kernelName(cuf::KernelOp loop) {
  auto place = loop.getLoc()->findInstanceOf<FileLineColLoc>();
  auto procedure = loop->getParentOfType<func::FuncOp>();
  std::string stem = ("cuf_loop" + procedure.getName() + "_" + Twine(place ? place.getLine() : 0)).str(), name = stem;
  for (unsigned number = 2; SymbolTable::lookupSymbolIn(procedure->getParentOp(), name); number++)
    name = stem + "_" + std::to_string(number);
  return name;
}

} // namespace

LogicalResult outlineKernelLoops(ModuleOp unit) {
  for (auto loop : collect<cuf::KernelOp>(unit)) {
    if (loop->getParentOfType<cuf::KernelOp>() || runsOnDevice(loop->getParentOfType<func::FuncOp>()))
      return loop.emitError("a kernel loop in device code is not supported");
    if (failed(checkRectangular(loop)) || failed(removeRepeatedNest(loop)))
      return failure();
    narrowPolymorphicScalars(loop);
  }
  for (auto loop : collect<cuf::KernelOp>(unit))
    if (failed(Outliner(loop, kernelName(loop)).run()))
      return failure();
  return success();
}

} // namespace fatlink
