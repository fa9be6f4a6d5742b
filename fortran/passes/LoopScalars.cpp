#include "LoopScalars.h"

namespace fatlink {
namespace {
using Operator = fir::ReduceOperationEnum;

SmallVector<Access> accessesIn(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  return llvm::filter_to_vector(accessesOf(variable),
                                [&](const Access &access) { return loop->isProperAncestor(access.op); });
}

SmallVector<Access> writesIn(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  return llvm::filter_to_vector(accessesIn(loop, variable), std::mem_fn(&Access::mayWrite));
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

} // namespace

std::optional<Operator> reductionOf(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  for (auto [index, operand] : llvm::enumerate(loop.getReduceOperands()))
    if (operand.getDefiningOp() == variable)
      return cast<fir::ReduceAttr>((*loop.getReduceAttrs())[index]).getReduceOperation();

  std::optional<Operator> kind;
  DenseSet<Operation *> updates, writes;
  for (const Access &access : accessesIn(loop, variable)) {
    if (access.mayWrite() && isa<hlfir::AssignOp>(access.op)) {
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
  return llvm::map_to_vector(writesIn(loop, variable), [](const Access &write) { return write.op; });
}

std::optional<Access> findCarriedRead(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  SmallVector<Access> accesses = accessesIn(loop, variable);
  for (const Part &part : partsOf(accesses))
    if (Fate fate = fateOf(part, loop.getRegion(), accesses); fate.read && fate.mayChange)
      return *fate.read;
  return std::nullopt;
}

bool readsValueFromBefore(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  SmallVector<Access> accesses = accessesIn(loop, variable);
  return llvm::any_of(partsOf(accesses),
                      [&](const Part &part) { return fateOf(part, loop.getRegion(), accesses).read != nullptr; });
}

bool isScratch(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  return llvm::any_of(accessesIn(loop, variable), std::mem_fn(&Access::mayRead)) &&
         !readsValueFromBefore(loop, variable);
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
  llvm::erase_if(others, [&](const Access &access) { return loop->isAncestor(access.op); });
  // A write that lies on every path to the read, but not on every path to the loop, lies between the two.
  auto isOverwrittenBefore = [&](Operation *read) {
    return llvm::any_of(others, [&](const Access &write) {
      return write.effect == Effect::Write && write.part.empty() && dominance.properlyDominates(write.op, read) &&
             !dominance.properlyDominates(write.op, loop);
    });
  };
  return llvm::any_of(others, [&](const Access &access) {
    auto other = access.op->getParentOfType<cuf::KernelOp>();
    return access.mayRead() && !isOverwrittenBefore(access.op) && (!other || readsValueFromBefore(other, variable));
  });
}

bool isWrittenAsOne(cuf::KernelOp loop, hlfir::DeclareOp variable) {
  SmallVector<Access> writes = writesIn(loop, variable);
  SmallVector<Part> parts = partsOf(writes);
  auto isBesideFirst = [&](const Access &write) { return write.op->getBlock() == writes.front().op->getBlock(); };
  auto maySurvive = [&](const Part &part) { return fateOf(part, loop.getRegion(), writes).maySurvive; };
  return parts.size() == 1 || llvm::all_of(writes, isBesideFirst) || llvm::none_of(parts, maySurvive);
}

} // namespace fatlink
