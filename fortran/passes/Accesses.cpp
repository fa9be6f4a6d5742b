#include "Accesses.h"

namespace fatlink {
namespace {

/// Where an address points to: at all of a part, or somewhere within it.
struct View {
  Part part;
  bool isExact = true;
};

View viewAfter(hlfir::DesignateOp designate, View view) {
  if (!view.isExact)
    return view;
  Builder builder(designate);
  if (designate.getComponent())
    view.part.push_back(designate.getComponentAttr());
  // Subscripts compare only under one set of bounds, and a component has those of its type.
  auto isConstant = [](Value index) { return fir::getIntIfConstant(index).has_value(); };
  bool isElement = designate.getComponent() && !llvm::is_contained(designate.getIsTriplet(), true) &&
                   llvm::all_of(designate.getIndices(), isConstant);
  view.isExact = (designate.getIndices().empty() || isElement) && designate.getSubstring().empty();
  if (!view.isExact)
    return view;
  for (Value index : designate.getIndices())
    view.part.push_back(builder.getIndexAttr(*fir::getIntIfConstant(index)));
  if (designate.getComplexPart())
    view.part.push_back(designate.getComplexPartAttr());
  return view;
}

/// What the results of `op` point to, if it only derives addresses from one.
std::optional<View> viewAfter(Operation *op, const View &view) {
  if (auto designate = dyn_cast<hlfir::DesignateOp>(op))
    return viewAfter(designate, view);
  if (isa<hlfir::DeclareOp, fir::EmboxOp, fir::BoxAddrOp>(op))
    return view;
  // As another type, an element may stand for the rest of its array.
  if (isa<fir::ConvertOp, fir::CoordinateOp, fir::ReboxOp>(op))
    return View{{}, false};
  return std::nullopt;
}

/// Of anything but a call.
Effect effectOf(OpOperand &use) {
  Operation *op = use.getOwner();
  if (isa<hlfir::AssignOp, cuf::DataTransferOp>(op))
    return use.getOperandNumber() == 1 ? Effect::Write : Effect::Read;
  if (isa<fir::StoreOp>(op))
    return use.getOperandNumber() == 1 ? Effect::Write : Effect::Unknown;
  auto isValue = [](Type type) { return fir::isa_trivial(type) || isa<hlfir::ExprType, fir::RecordType>(type); };
  bool onlyComputes = op->getNumResults() > 0 && llvm::all_of(op->getResultTypes(), isValue) &&
                      isa<MemoryEffectOpInterface>(op) && !hasEffect<MemoryEffects::Write>(op);
  return onlyComputes || isa<fir::LoadOp, hlfir::AsExprOp>(op) ? Effect::Read : Effect::Unknown;
}

Effect effectOfIntent(StringRef intent) {
  return intent == "in" ? Effect::Read : intent == "out" ? Effect::Write : Effect::Update;
}

class Collector {
public:
  /// `callers` are the procedures whose bodies are being read, so that recursion ends.
  explicit Collector(ArrayRef<Operation *> callers = {}) : callers(callers) {}
  SmallVector<Access> accesses;

  void addUsesOf(Value address, const View &view) {
    for (OpOperand &use : address.getUses()) {
      Operation *op = use.getOwner();
      if (std::optional<View> derived = viewAfter(op, view)) {
        for (Value result : op->getResults())
          addUsesOf(result, *derived);
      } else if (auto call = dyn_cast<fir::CallOp>(op)) {
        addCall(call, use.getOperandNumber(), view);
      } else {
        add(op, effectOf(use), view);
      }
    }
  }

private:
  SmallVector<Operation *> callers;

  void add(Operation *op, Effect effect, const View &view) {
    accesses.push_back({op, effect == Effect::Write && !view.isExact ? Effect::Update : effect, view.part});
  }

  void addCall(fir::CallOp call, unsigned index, const View &view) {
    if (calleeName(call).starts_with("_FortranAioOutput"))
      return add(call, Effect::Read, view);
    auto callee =
        call.getCallee() ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(call, *call.getCallee()) : nullptr;
    if (!callee || index >= callee.getNumArguments())
      return add(call, Effect::Unknown, view);
    if (auto intent = callee.getArgAttrOfType<StringAttr>(index, intentAttr))
      return add(call, effectOfIntent(intent), view);
    if (callee.isExternal() || llvm::is_contained(callers, callee))
      return add(call, Effect::Unknown, view);

    Collector body(callers);
    body.callers.push_back(callee);
    body.addUsesOf(callee.getArgument(index), view);
    for (const Part &part : partsOf(body.accesses))
      accesses.push_back({call, summarise(fateOf(part, callee.getBody(), body.accesses)), part});
  }

  static Effect summarise(const Fate &fate) {
    if (!fate.mayChange)
      return Effect::Read;
    if (fate.read && fate.read->effect == Effect::Unknown)
      return Effect::Unknown;
    return fate.read || fate.maySurvive ? Effect::Update : Effect::Write;
  }
};

/// Follows every path through a region up to the first write of a part.
class Paths {
public:
  Paths(const Part &part, ArrayRef<Access> accesses) {
    for (const Access &access : accesses) {
      if (ArrayRef(part).take_front(access.part.size()) != ArrayRef(access.part))
        continue;
      fate.mayChange |= access.mayWrite();
      if (access.mayRead())
        reads[access.op] = &access;
      else
        writes.insert(access.op);
    }
  }
  Fate fate;

  /// Returns whether some path leaves the region with the part still unwritten.
  bool visit(Region &region) {
    if (region.empty())
      return true;
    bool escapes = false;
    SetVector<Block *> reached;
    reached.insert(&region.front());
    for (size_t index = 0; index < reached.size(); index++) {
      Block *block = reached[index];
      if (!llvm::all_of(*block, [&](Operation &op) { return visit(op); }))
        continue;
      escapes |= block->getNumSuccessors() == 0;
      reached.insert(block->succ_begin(), block->succ_end());
    }
    return escapes;
  }

private:
  DenseMap<Operation *, const Access *> reads;
  DenseSet<Operation *> writes;

  bool visit(Operation &op) {
    if (!fate.read)
      fate.read = reads.lookup(&op);
    unsigned open = llvm::count_if(op.getRegions(), [&](Region &region) { return visit(region); });
    // Of an IF one branch runs, while a loop may run none of its body.
    return isa<fir::IfOp>(op) ? open > 0 : !writes.contains(&op);
  }
};

} // namespace

SmallVector<Access> accessesOf(hlfir::DeclareOp variable) {
  Collector collector;
  for (Value address : variable.getResults())
    collector.addUsesOf(address, {});
  if (cast<fir::FortranVariableOpInterface>(*variable).isIntentIn())
    for (Access &access : collector.accesses)
      access.effect = Effect::Read;
  return collector.accesses;
}

SmallVector<Part> partsOf(ArrayRef<Access> accesses) {
  SmallVector<Part> parts;
  for (const Access &access : accesses)
    if (!llvm::is_contained(parts, access.part))
      parts.push_back(access.part);
  return parts;
}

Fate fateOf(const Part &part, Region &region, ArrayRef<Access> accesses) {
  Paths paths(part, accesses);
  paths.fate.maySurvive = paths.visit(region);
  return paths.fate;
}

} // namespace fatlink
