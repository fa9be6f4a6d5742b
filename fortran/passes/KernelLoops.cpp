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
#include "Outline.h"

namespace fatlink {

Outline::Outline(cuf::KernelOp loop, StringRef name)
    : loop(loop), loc(loop.getLoc()), host(builderAt(loop)), device(builderAt(loop->getParentOfType<func::FuncOp>())),
      kernel(func::FuncOp::create(device, loc, name, device.getFunctionType({}, {}))) {
  kernel->setAttr(cuf::getProcAttrName(), cuf::ProcAttributeAttr::get(loc.getContext(), cuf::ProcAttribute::Global));
  device.setInsertionPointToStart(kernel.addEntryBlock());
  stream = loop.getStream() ? loop.getStream() : host.createNullConstant(loc, host.getRefType(host.getI64Type()));
}

Value Outline::pass(Value argument) {
  arguments.push_back(argument);
  (void)kernel.insertArgument(kernel.getNumArguments(), argument.getType(), {}, loc);
  return kernel.getArguments().back();
}

Value Outline::number(fir::FirOpBuilder &builder, int64_t value) {
  return builder.createIntegerConstant(loc, builder.getI64Type(), value);
}

fir::StoreOp storeOfIndex(cuf::KernelOp loop, unsigned level) {
  Value index = loop.getRegion().getArgument(level);
  if (index.hasOneUse() && isa<fir::ConvertOp>(*index.user_begin()))
    index = index.user_begin()->getResult(0);
  return index.hasOneUse() ? dyn_cast<fir::StoreOp>(*index.user_begin()) : nullptr;
}

namespace {

/// flang's spelling of `*` in a launch's sizes.
bool isOpen(Value size) { return matchPattern(size, m_Zero()); }

/// The plan is `LoopPlan` of the runtime.
void launch(Outline &outline, const Nest &nest) {
  fir::FirOpBuilder &host = outline.host;
  size_t rank = nest.ranges.size();
  SmallVector<Value> plan = {outline.number(host, std::min<size_t>(rank, gridRank)),
                             outline.number(host, nest.isStrided)};
  for (unsigned axis = 0; axis < gridRank; axis++)
    plan.push_back(axis < rank ? nest.ranges[rank - 1 - axis].hostCount : outline.number(host, 1));
  for (ValueRange given : {ValueRange(outline.loop.getGrid()), ValueRange(outline.loop.getBlock())}) {
    bool isAllOpen = given.empty() || (given.size() == 1 && isOpen(given[0]));
    for (unsigned axis = 0; axis < gridRank; axis++)
      plan.push_back(axis < given.size() ? given[axis] : outline.number(host, isAllOpen ? 0 : 1));
  }
  launchLoop(host, outline.loc, outline.kernel, plan, outline.stream, outline.arguments);
  for (auto &step : outline.afterLaunch)
    step();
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

LogicalResult outlineKernelLoop(cuf::KernelOp loop) {
  Outline outline(loop, kernelName(loop));
  Nest nest = passBounds(outline);
  if (failed(captureValues(outline)))
    return failure();
  nest.isStrided = !outline.results.empty() || !llvm::all_of(loop.getGrid(), isOpen);
  buildNest(outline, nest);
  for (const Result &result : outline.results)
    handOver(outline, result);
  func::ReturnOp::create(outline.device, outline.loc);
  launch(outline, nest);
  loop.erase();
  return success();
}

} // namespace

LogicalResult outlineKernelLoops(ModuleOp unit) {
  for (auto loop : collect<cuf::KernelOp>(unit))
    if (failed(outlineKernelLoop(loop)))
      return failure();
  return success();
}

} // namespace fatlink
