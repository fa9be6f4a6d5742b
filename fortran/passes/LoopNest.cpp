// The loops of a kernel loop's kernel, which KernelLoops.cpp shows.
#include "Outline.h"

namespace fatlink {
namespace {

template <class X, class Y, class Z> Value readRegister(fir::FirOpBuilder &builder, Location loc, unsigned axis) {
  Type type = builder.getI32Type();
  if (axis == 0)
    return X::create(builder, loc, type);
  return axis == 1 ? Y::create(builder, loc, type).getResult() : Z::create(builder, loc, type).getResult();
}

/// Leaves the outermost variable as an ordinary DO loop would.
void setFinalIndex(Outline &outline, fir::StoreOp store, Value count) {
  fir::FirOpBuilder &host = outline.host;
  Location loc = outline.loc;
  auto wide = [&](Value value) { return host.createConvert(loc, count.getType(), value); };
  Value distance = arith::MulIOp::create(host, loc, count, wide(outline.loop.getStep()[0]));
  Value index = arith::AddIOp::create(host, loc, wide(outline.loop.getLowerbound()[0]), distance);
  fir::StoreOp::create(host, loc, host.createConvert(loc, store.getValue().getType(), index), store.getMemref());
}

Range passRange(Outline &outline, unsigned level) {
  fir::FirOpBuilder &host = outline.host;
  Location loc = outline.loc;
  Value lower = outline.loop.getLowerbound()[level], step = outline.loop.getStep()[level];
  Value count = host.genExtentFromTriplet(loc, lower, outline.loop.getUpperbound()[level], step, host.getI64Type());
  Type type = host.getI64Type();
  if (fir::StoreOp store = storeOfIndex(outline.loop, level)) {
    if (auto integer = dyn_cast<IntegerType>(store.getValue().getType()); integer && integer.getWidth() <= 32)
      type = host.getI32Type();
    if (level == 0 && !isDeviceData(store.getMemref()))
      outline.afterLaunch.push_back([&outline, store, count] { setFinalIndex(outline, store, count); });
  }
  auto bound = [&](Value value) {
    if (std::optional<int64_t> constant = fir::getIntIfConstant(value))
      return outline.device.createIntegerConstant(loc, type, *constant);
    return outline.pass(host.createConvert(loc, type, value));
  };
  return {count, outline.pass(host.createConvert(loc, type, count)), bound(lower), bound(step), type};
}

/// Opens one loop of the nest, and returns its iteration, from 0. `done` becomes the block that ends an iteration.
Value openLoop(Outline &outline, const Nest &nest, unsigned level, Block *&done) {
  fir::FirOpBuilder &device = outline.device;
  Location loc = outline.loc;
  const Range &range = nest.ranges[level];
  unsigned axis = nest.ranges.size() - 1 - level;
  bool repeats = nest.isStrided || axis >= gridRank;
  // The stride can carry an index past the end of its type.
  Type type = repeats ? device.getI64Type() : range.type;
  auto widen = [&](Value value) -> Value {
    return value.getType() == type ? value : arith::ExtUIOp::create(device, loc, type, value);
  };
  Value first = outline.number(device, 0), stride = outline.number(device, 1);
  if (axis < gridRank) {
    using namespace NVVM;
    Value block = readRegister<BlockIdXOp, BlockIdYOp, BlockIdZOp>(device, loc, axis);
    if (axis > 0 && !nest.isStrided)
      block = arith::AddIOp::create(device, loc, block, nest.skipped[axis]);
    Value width = widen(readRegister<BlockDimXOp, BlockDimYOp, BlockDimZOp>(device, loc, axis));
    Value thread = widen(readRegister<ThreadIdXOp, ThreadIdYOp, ThreadIdZOp>(device, loc, axis));
    first = arith::AddIOp::create(device, loc, arith::MulIOp::create(device, loc, widen(block), width), thread);
    Value blocks = widen(readRegister<GridDimXOp, GridDimYOp, GridDimZOp>(device, loc, axis));
    stride = arith::MulIOp::create(device, loc, blocks, width);
  }

  Block *test = outline.kernel.addBlock(), *body = outline.kernel.addBlock(), *next = outline.kernel.addBlock();
  Value iteration = test->addArgument(type, loc), count = widen(range.count);
  cf::BranchOp::create(device, loc, test, first);
  device.setInsertionPointToEnd(test);
  Value isInside = arith::CmpIOp::create(device, loc, arith::CmpIPredicate::ult, iteration, count);
  cf::CondBranchOp::create(device, loc, isInside, body, done);
  device.setInsertionPointToEnd(next);
  if (repeats)
    cf::BranchOp::create(device, loc, test, arith::AddIOp::create(device, loc, iteration, stride).getResult());
  else
    cf::BranchOp::create(device, loc, done);
  device.setInsertionPointToEnd(body);
  done = next;
  return iteration;
}

void cloneBody(Outline &outline, ValueRange indices, Block *done) {
  fir::FirOpBuilder &device = outline.device;
  Location loc = outline.loc;
  func::FuncOp kernel = outline.kernel;
  outline.loop.getRegion().cloneInto(&kernel.getBody(), outline.mapping);
  cf::BranchOp::create(device, loc, outline.mapping.lookup(&outline.loop.getRegion().front()), indices);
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

} // namespace

Nest passBounds(Outline &outline) {
  Nest nest;
  // The runtime fills these in.
  for (unsigned axis = 1; axis < gridRank; axis++)
    nest.skipped[axis] = outline.pass(outline.host.createIntegerConstant(outline.loc, outline.host.getI32Type(), 0));
  for (unsigned level = 0; level < outline.loop.getLowerbound().size(); level++)
    nest.ranges.push_back(passRange(outline, level));
  return nest;
}

void buildNest(Outline &outline, const Nest &nest) {
  fir::FirOpBuilder &device = outline.device;
  Location loc = outline.loc;
  Block *exit = outline.kernel.addBlock(), *done = exit;
  SmallVector<Value> indices;
  Value position = outline.number(device, 0);
  for (auto [level, range] : llvm::enumerate(nest.ranges)) {
    Value iteration = openLoop(outline, nest, level, done);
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
  position = arith::AddIOp::create(device, loc, position, outline.number(device, 1));
  cloneBody(outline, indices, done);
  for (Result &result : outline.results)
    for (Operation *write : result.writes) {
      device.setInsertionPoint(outline.mapping.lookup(write));
      fir::StoreOp::create(device, loc, position, result.lastWrite);
    }
  device.setInsertionPointToEnd(exit);
}

} // namespace fatlink
