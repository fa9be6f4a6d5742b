// Gives shared variables their storage. flang's own pass cannot mix static and dynamic ones, and misaligns the latter.
#include "Support.h"

namespace fatlink {
namespace {

/// The start of the launch's dynamic shared memory.
constexpr StringLiteral dynamicMemory = "__fatlink_cuf_dynamic_shared";
constexpr unsigned widestAccess = 16;

bool isAssumedSize(cuf::SharedMemoryOp variable) {
  return llvm::any_of(variable.getShape(),
                      [](Value extent) { return extent.getDefiningOp<fir::AssumedSizeExtentOp>(); });
}

std::pair<uint64_t, unsigned> elementLayout(cuf::SharedMemoryOp variable) {
  return layoutOf(fir::unwrapSequenceType(variable.getInType()), variable);
}

Value addressOf(fir::FirOpBuilder &builder, Location loc, StringRef name, Type type, StringAttr linkage,
                DeviceSymbols &symbols) {
  fir::GlobalOp global = builder.getNamedGlobal(name);
  if (!global) {
    global = builder.createGlobal(loc, type, name, linkage);
    global.setAlignment(widestAccess);
    symbols.spaces[name] = Space::Shared;
  }
  return fir::AddrOfOp::create(builder, loc, global.resultType(), global.getSymbol());
}

void replace(cuf::SharedMemoryOp variable, fir::FirOpBuilder &builder, Value address) {
  variable.replaceAllUsesWith(builder.createConvert(variable.getLoc(), variable.getType(), address));
}

/// Automatic arrays follow each other, the most aligned first, so that the sum of their sizes is enough for a launch.
/// Assumed-size arrays all start at the beginning.
void placeDynamic(MutableArrayRef<cuf::SharedMemoryOp> variables, DeviceSymbols &symbols) {
  cuf::SharedMemoryOp last = variables.back();
  Location loc = last.getLoc();
  fir::FirOpBuilder builder = builderAt(last);
  Type bytes = fir::SequenceType::get({0}, builder.getI8Type());
  Value start = addressOf(builder, loc, dynamicMemory, bytes, builder.createExternalLinkage(), symbols);
  start = builder.createConvert(loc, builder.getRefType(builder.getVarLenSeqTy(builder.getI8Type())), start);
  Value offset = builder.createIntegerConstant(loc, builder.getIndexType(), 0);

  llvm::sort(variables, [](auto a, auto b) { return elementLayout(a).second > elementLayout(b).second; });
  for (cuf::SharedMemoryOp variable : variables) {
    // Only here are all sizes known.
    for (Operation *declaration : variable->getUsers())
      if (declaration->isBeforeInBlock(last))
        declaration->moveAfter(last);
    replace(variable, builder, fir::CoordinateOp::create(builder, loc, pointerType(builder), start, offset));
    if (isAssumedSize(variable))
      continue;
    uint64_t fixedSize = elementLayout(variable).first;
    for (int64_t extent : cast<fir::SequenceType>(variable.getInType()).getShape())
      fixedSize *= extent == fir::SequenceType::getUnknownExtent() ? 1 : extent;
    Value size = builder.createIntegerConstant(loc, offset.getType(), fixedSize);
    for (Value extent : variable.getShape())
      size = arith::MulIOp::create(builder, loc, size, builder.createConvert(loc, size.getType(), extent));
    offset = arith::AddIOp::create(builder, loc, offset, size);
  }
}

LogicalResult placeAll(func::FuncOp function, DeviceSymbols &symbols) {
  SmallVector<cuf::SharedMemoryOp> variables = collect<cuf::SharedMemoryOp>(function), dynamic;
  for (auto [number, variable] : llvm::enumerate(variables)) {
    if (!fir::hasDynamicSize(variable.getInType())) {
      fir::FirOpBuilder builder = builderAt(variable);
      std::string name = (function.getName() + "_shared" + Twine(number) + "_" + *variable.getBindcName()).str();
      Value address =
          addressOf(builder, variable.getLoc(), name, variable.getInType(), builder.createInternalLinkage(), symbols);
      replace(variable, builder, address);
      continue;
    }
    if (!variable.getTypeparams().empty() || variable->getBlock() != &function.front() ||
        (!isAssumedSize(variable) && !isKernel(function)))
      return variable.emitError("an automatic shared variable must be an array that a kernel itself declares");
    if (!dynamic.empty() && isAssumedSize(variable) != isAssumedSize(dynamic.back()))
      return variable.emitError("automatic and assumed-size shared arrays in one kernel are not supported");
    dynamic.push_back(variable);
  }
  if (!dynamic.empty())
    placeDynamic(dynamic, symbols);
  for (auto variable : variables)
    variable.erase();
  return success();
}

} // namespace

LogicalResult lowerSharedVariables(ModuleOp device, DeviceSymbols &symbols) {
  for (auto function : collect<func::FuncOp>(device))
    if (failed(placeAll(function, symbols)))
      return failure();
  return success();
}

} // namespace fatlink
