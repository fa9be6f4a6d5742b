#include "LoopScalars.h"

namespace fatlink {
namespace {
using Operator = fir::ReduceOperationEnum;

struct Access {
  Operation *op;
  bool reads, writes;
  /// An argument without an intent: it may be read or written.
  bool isUnknown = false;
};

void addAccesses(Value address, SmallVector<Access> &accesses);
Operation *firstExposedRead(Region &body, ArrayRef<Access> accesses);

/// Without an intent, the callee's body tells, if it is in this unit and writes the argument.
Access accessByBody(fir::CallOp call, func::FuncOp callee, unsigned index) {
  static SetVector<Operation *> callers;
  SmallVector<Access> inner;
  if (!callee.isExternal() && callers.insert(callee)) {
    addAccesses(callee.getArgument(index), inner);
    callers.pop_back();
  }
  if (llvm::none_of(inner, [](Access access) { return access.writes; }))
    return {call, false, false, true};
  return {call, firstExposedRead(callee.getBody(), inner) != nullptr, true};
}

Access accessByCall(fir::CallOp call, unsigned index) {
  auto callee =
      call.getCallee() ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(call, *call.getCallee()) : nullptr;
  if (!callee || index >= callee.getNumArguments())
    return {call, false, false, true};
  auto intent = callee.getArgAttrOfType<StringAttr>(index, intentAttr);
  return intent ? Access{call, intent != "out", intent != "in"} : accessByBody(call, callee, index);
}

void addAccesses(Value address, SmallVector<Access> &accesses) {
  for (OpOperand &use : address.getUses()) {
    Operation *op = use.getOwner();
    if (isa<hlfir::DeclareOp, hlfir::DesignateOp, fir::ConvertOp, fir::EmboxOp, fir::CoordinateOp>(op)) {
      for (Value view : op->getResults())
        addAccesses(view, accesses);
    } else if (auto call = dyn_cast<fir::CallOp>(op)) {
      accesses.push_back(accessByCall(call, use.getOperandNumber()));
    } else {
      bool writes = isa<fir::StoreOp, hlfir::AssignOp, cuf::DataTransferOp>(op) && use.getOperandNumber() == 1;
      accesses.push_back({op, !writes, writes});
    }
  }
}

SmallVector<Access> accessesOf(hlfir::DeclareOp variable) {
  SmallVector<Access> accesses;
  for (Value address : variable.getResults())
    addAccesses(address, accesses);
  return accesses;
}

SmallVector<Access> accessesIn(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  return llvm::filter_to_vector(accessesOf(variable), [&](Access access) { return loop->isProperAncestor(access.op); });
}

/// Whether two values are computed in the same way from the same memory.
bool isSameExpression(Value left, Value right) {
  Operation *a = left.getDefiningOp(), *b = right.getDefiningOp();
  if (left == right || !a || !b)
    return left == right;
  return a->getName() == b->getName() && a->getAttrDictionary() == b->getAttrDictionary() && a->getNumResults() == 1 &&
         left.getType() == right.getType() && (isa<fir::LoadOp>(a) || isMemoryEffectFree(a)) &&
         llvm::equal(a->getOperands(), b->getOperands(), isSameExpression);
}

/// MAX if the comparison holds where its first operand is the larger, and MIN for the reverse.
std::optional<Operator> orderOf(Operation *comparison) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  auto real = dyn_cast_or_null<arith::CmpFOp>(comparison);
  auto integer = dyn_cast_or_null<arith::CmpIOp>(comparison);
  auto isOneOf = [&](F a, F b, I c, I d) {
    return (real && llvm::is_contained({a, b}, real.getPredicate())) ||
           (integer && llvm::is_contained({c, d}, integer.getPredicate()));
  };
  if (isOneOf(F::OGT, F::OGE, I::sgt, I::sge))
    return Operator::MAX;
  return isOneOf(F::OLT, F::OLE, I::slt, I::sle) ? std::optional(Operator::MIN) : std::nullopt;
}

std::optional<Operator> operatorOf(Operation *op) {
  bool isLogical = op->getResult(0).getType().isInteger(1);
  if (isa<arith::AddIOp, arith::AddFOp, fir::AddcOp, arith::SubIOp, arith::SubFOp, fir::SubcOp>(op))
    return Operator::Add;
  if (isa<arith::MulIOp, arith::MulFOp>(op))
    return Operator::Multiply;
  if (isa<arith::AndIOp>(op))
    return isLogical ? Operator::AND : Operator::IAND;
  if (isa<arith::OrIOp>(op))
    return isLogical ? Operator::OR : Operator::IOR;
  if (isa<arith::XOrIOp>(op))
    return isLogical ? Operator::NEQV : Operator::IEOR;
  if (auto test = dyn_cast<arith::CmpIOp>(op); test && test.getLhs().getType().isInteger(1))
    return test.getPredicate() == arith::CmpIPredicate::eq ? Operator::EQV : Operator::NEQV;
  if (auto choice = dyn_cast<arith::SelectOp>(op)) {
    Operation *comparison = choice.getCondition().getDefiningOp();
    if (comparison && llvm::equal(comparison->getOperands(), op->getOperands().drop_front()))
      return orderOf(comparison);
  }
  return std::nullopt;
}

/// Parentheses, and conversions between kinds of one type.
bool isTransparent(Operation *op) {
  if (!isa<fir::ConvertOp>(op))
    return isa<hlfir::NoReassocOp>(op);
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  auto isTruth = [](Type type) { return isa<fir::LogicalType>(type) || type.isInteger(1); };
  return isTruth(from) || isTruth(to)
             ? isTruth(from) && isTruth(to)
             : from.getTypeID() == to.getTypeID() || (fir::isa_real(from) && fir::isa_real(to));
}

/// The one operation that takes a value further. The comparison of a MAX or MIN does not count.
OpOperand *onlyUse(Value value) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : value.getUses())
    uses.push_back(&use);
  if (uses.size() == 2 && isa<arith::SelectOp>(uses[1]->getOwner()))
    std::swap(uses[0], uses[1]);
  if (uses.size() == 2)
    if (auto choice = dyn_cast<arith::SelectOp>(uses[0]->getOwner()))
      return choice.getCondition().getDefiningOp() == uses[1]->getOwner() ? uses[0] : nullptr;
  return uses.size() == 1 ? uses[0] : nullptr;
}

struct Update {
  Operator kind;
  Operation *assignment;
};

/// `if (x > s) s = x`, from the use of `s` in the comparison.
std::optional<Update> matchGuardedUpdate(OpOperand &old) {
  Operation *comparison = old.getOwner();
  std::optional<Operator> order = orderOf(comparison);
  auto guard = order && comparison->hasOneUse() ? dyn_cast<fir::IfOp>(*comparison->user_begin()) : nullptr;
  if (!guard || !guard.getElseRegion().empty())
    return std::nullopt;
  auto effects = llvm::filter_to_vector(llvm::make_pointer_range(guard.getThenRegion().getOps()),
                                        [](Operation *op) { return !isa<fir::LoadOp>(op) && !isMemoryEffectFree(op); });
  if (effects.size() != 1 || !isa<hlfir::AssignOp>(effects[0]) ||
      !isSameExpression(effects[0]->getOperand(0), comparison->getOperand(1 - old.getOperandNumber())))
    return std::nullopt;
  bool takesLarger = (order == Operator::MAX) == (old.getOperandNumber() == 1);
  return Update{takesLarger ? Operator::MAX : Operator::MIN, effects[0]};
}

/// Follows a variable's old value through one kind of operator to an assignment.
std::optional<Update> matchUpdate(fir::LoadOp load) {
  if (OpOperand *use = onlyUse(load); use && orderOf(use->getOwner()))
    return matchGuardedUpdate(*use);
  std::optional<Operator> kind;
  for (OpOperand *use = onlyUse(load); use; use = onlyUse(use->getOwner()->getResult(0))) {
    Operation *op = use->getOwner();
    if (isa<hlfir::AssignOp>(op) && kind)
      return Update{*kind, op};
    if (op->getNumResults() != 1)
      return std::nullopt;
    if (isTransparent(op))
      continue;
    bool isSubtracted = isa<arith::SubIOp, arith::SubFOp, fir::SubcOp>(op) && use->getOperandNumber() == 1;
    if (isSubtracted || !operatorOf(op) || (kind && kind != operatorOf(op)))
      return std::nullopt;
    kind = operatorOf(op);
  }
  return std::nullopt;
}

/// Finds the reads that some path through an iteration reaches without passing a write.
class ExposedReads {
public:
  explicit ExposedReads(ArrayRef<Access> accesses) {
    for (Access access : accesses) {
      if (access.reads)
        reads.insert(access.op);
      if (access.writes || access.isUnknown)
        writes.insert(access.op);
    }
  }
  Operation *first = nullptr;

  /// Returns whether some path leaves the region with the variable still unwritten.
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
  DenseSet<Operation *> reads, writes;

  bool visit(Operation &op) {
    if (!first && reads.contains(&op))
      first = &op;
    unsigned open = llvm::count_if(op.getRegions(), [&](Region &region) { return visit(region); });
    // Of an IF one branch runs, while a loop may run none of its body.
    return isa<fir::IfOp>(op) ? open > 0 : !writes.contains(&op);
  }
};

Operation *firstExposedRead(Region &body, ArrayRef<Access> accesses) {
  ExposedReads exposed(accesses);
  exposed.visit(body);
  return exposed.first;
}

} // namespace

std::optional<Operator> reductionOf(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  for (auto [index, operand] : llvm::enumerate(loop.getReduceOperands()))
    if (operand.getDefiningOp() == variable)
      return cast<fir::ReduceAttr>((*loop.getReduceAttrs())[index]).getReduceOperation();

  std::optional<Operator> kind;
  DenseSet<Operation *> updates, writes;
  for (Access access : accessesIn(loop, variable)) {
    if (access.writes && isa<hlfir::AssignOp>(access.op)) {
      writes.insert(access.op);
      continue;
    }
    auto load = dyn_cast<fir::LoadOp>(access.op);
    auto update = load && load.getMemref().getDefiningOp() == variable ? matchUpdate(load) : std::nullopt;
    if (!update || (kind && kind != update->kind) || !updates.insert(update->assignment).second)
      return std::nullopt;
    kind = update->kind;
  }
  return updates == writes ? kind : std::nullopt;
}

SmallVector<Operation *> writesOf(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  SmallVector<Operation *> writes;
  for (Access access : accessesIn(loop, variable))
    if (access.writes || access.isUnknown)
      writes.push_back(access.op);
  return writes;
}

Operation *findCarriedRead(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  SmallVector<Access> accesses = accessesIn(loop, variable);
  if (llvm::none_of(accesses, [](Access access) { return access.writes; }))
    return nullptr;
  return firstExposedRead(loop.getRegion(), accesses);
}

bool isReadAfter(cuf::KernelOp loop, hlfir::DeclareOp variable, DominanceInfo &dominance) {
  auto storage = variable.getMemref().getDefiningOp<fir::AllocaOp>();
  auto flags = cast<fir::FortranVariableOpInterface>(*variable);
  bool isSharedWithInternalProcedure =
      bitEnumContainsAny(variable.getFortranAttrs().value_or(fir::FortranVariableFlagsEnum::None),
                         fir::FortranVariableFlagsEnum::internal_assoc);
  if (!storage || flags.isTarget() || isSharedWithInternalProcedure)
    return !flags.isIntentIn();

  SmallVector<Access> others = accessesOf(variable);
  llvm::erase_if(others, [&](Access access) { return loop->isAncestor(access.op); });
  // A write that lies on every path to the read, but not on every path to the loop, lies between the two.
  auto isOverwrittenBefore = [&](Operation *read) {
    return llvm::any_of(others, [&](Access write) {
      return write.writes && llvm::is_contained(variable.getResults(), write.op->getOperands().back()) &&
             dominance.properlyDominates(write.op, read) && !dominance.properlyDominates(write.op, loop);
    });
  };
  auto seesOuterValue = [&](Operation *read) {
    auto other = read->getParentOfType<cuf::KernelOp>();
    return !other || writesOf(other, variable).empty() || findCarriedRead(other, variable);
  };
  return llvm::any_of(others, [&](Access access) {
    return (access.reads || access.isUnknown) && !isOverwrittenBefore(access.op) &&
           (access.isUnknown || seesOuterValue(access.op));
  });
}

} // namespace fatlink
