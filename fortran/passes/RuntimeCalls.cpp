// Spells out in device code some of what flang leaves to its runtime or to libm. device/ defines the rest.
#include "Support.h"

namespace fatlink {
namespace {

template <class Op> Value unary(OpBuilder &builder, Location loc, ValueRange operands) {
  return Op::create(builder, loc, operands[0]);
}

Value divide(OpBuilder &builder, Location loc, ValueRange parts) {
  auto number = [&](unsigned at) {
    return complex::CreateOp::create(builder, loc, ComplexType::get(parts[at].getType()), parts[at], parts[at + 1]);
  };
  return complex::DivOp::create(builder, loc, number(0), number(2));
}

/// libdevice has no complex functions, but MLIR can spell these out.
void inlineComplexMaths(fir::CallOp call) {
  StringRef name = calleeName(call);
  auto build = llvm::StringSwitch<Value (*)(OpBuilder &, Location, ValueRange)>(name)
                   .Cases({"cabs", "cabsf"}, unary<complex::AbsOp>)
                   .Cases({"csqrt", "csqrtf"}, unary<complex::SqrtOp>)
                   .Cases({"cexp", "cexpf"}, unary<complex::ExpOp>)
                   .Cases({"clog", "clogf"}, unary<complex::LogOp>)
                   .Cases({"csin", "csinf"}, unary<complex::SinOp>)
                   .Cases({"ccos", "ccosf"}, unary<complex::CosOp>)
                   .Cases({"__divdc3", "__divsc3"}, divide)
                   .Default(nullptr);
  if (!build)
    return;
  OpBuilder builder(call);
  call.getResult(0).replaceAllUsesWith(build(builder, call.getLoc(), call.getArgs()));
  call.erase();
}

/// flang leaves an assignment between arrays that may overlap to its runtime, but not one of an expression.
void assignAsExpression(hlfir::AssignOp assignment) {
  hlfir::Entity source(assignment.getRhs());
  if (!source.isVariable() || !source.isArray() || !fir::isa_trivial(source.getFortranElementType()))
    return;
  Location loc = assignment.getLoc();
  fir::FirOpBuilder builder = builderAt(assignment);
  auto element = [&](Location loc, fir::FirOpBuilder &builder, ValueRange indices) {
    return hlfir::loadElementAt(loc, builder, source, indices);
  };
  Value copy = hlfir::genElementalOp(loc, builder, source.getFortranElementType(),
                                     hlfir::genShape(loc, builder, source), {}, element, /*isUnordered=*/true);
  assignment.getRhsMutable().assign(copy);
  builder.setInsertionPointAfter(assignment);
  hlfir::DestroyOp::create(builder, loc, copy);
}

/// A structure constructor assigns every component of its result, which so needs no default values.
void skipDefaultValues(fir::CallOp call) {
  OpOperand *target = initialisedBy(call);
  auto storage = target ? baseOf(target->get()).getDefiningOp<fir::AllocaOp>() : nullptr;
  auto isConstructed = [](Operation *user) {
    auto variable = dyn_cast<hlfir::DeclareOp>(user);
    return variable && variable.getUniqName() == "ctor.temp";
  };
  if (!storage || llvm::none_of(storage->getUsers(), isConstructed) ||
      fir::isRecordWithDescriptorMember(storage.getInType()))
    return;
  Value descriptor = target->get();
  call.erase();
  // The descriptor would bring the description of the type into the device code.
  while (descriptor.use_empty() && isa<fir::ConvertOp, fir::EmboxOp>(descriptor.getDefiningOp())) {
    Operation *unused = descriptor.getDefiningOp();
    descriptor = unused->getOperand(0);
    unused->erase();
  }
}

} // namespace

void avoidRuntimeCalls(ModuleOp device) {
  llvm::for_each(collect<fir::CallOp>(device), inlineComplexMaths);
  llvm::for_each(collect<fir::CallOp>(device), skipDefaultValues);
  llvm::for_each(collect<hlfir::AssignOp>(device), assignAsExpression);
}

} // namespace fatlink
