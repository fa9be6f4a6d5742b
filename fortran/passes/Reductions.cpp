#include "Reductions.h"
#include "flang/Optimizer/Builder/Complex.h"

namespace fatlink {
using Operator = fir::ReduceOperationEnum;

/// As in device/reduce.c.
static StringRef nameOf(Operator kind) {
  switch (kind) {
  case Operator::Add:
    return "add";
  case Operator::Multiply:
    return "multiply";
  case Operator::MAX:
    return "max";
  case Operator::MIN:
    return "min";
  case Operator::AND:
  case Operator::IAND:
    return "and";
  case Operator::OR:
  case Operator::IOR:
    return "or";
  case Operator::EQV:
  case Operator::NEQV:
  case Operator::IEOR:
    return "xor";
  }
  llvm_unreachable("there are no other operators");
}

bool canReduce(Operator kind, Type type) {
  return isCommonScalar(type) && (kind == Operator::Add || !isa<ComplexType>(type));
}

Value identityOf(fir::FirOpBuilder &builder, Location loc, Operator kind, Type type) {
  bool isExtreme = kind == Operator::MAX || kind == Operator::MIN;
  if (isa<fir::LogicalType>(type))
    return builder.createConvert(loc, type, builder.createBool(loc, kind == Operator::AND || kind == Operator::EQV));
  if (isa<ComplexType>(type))
    return fir::ZeroOp::create(builder, loc, type);
  if (auto real = dyn_cast<FloatType>(type))
    return isExtreme
               ? builder.createRealConstant(loc, type, APFloat::getInf(real.getFloatSemantics(), kind == Operator::MAX))
               : builder.createRealConstant(loc, type, kind == Operator::Multiply ? 1u : 0u);
  unsigned width = type.getIntOrFloatBitWidth();
  if (isExtreme)
    return builder.createIntegerConstant(loc, type,
                                         kind == Operator::MAX ? llvm::minIntN(width) : llvm::maxIntN(width));
  return builder.createIntegerConstant(loc, type, kind == Operator::IAND ? -1 : kind == Operator::Multiply);
}

void contribute(fir::FirOpBuilder &builder, Location loc, Operator kind, Value result, Value value) {
  if (auto complex = dyn_cast<ComplexType>(value.getType())) {
    Type part = complex.getElementType();
    Value parts = builder.createConvert(loc, builder.getRefType(fir::SequenceType::get({2}, part)), result);
    for (bool isImaginary : {false, true}) {
      Value index = builder.createIntegerConstant(loc, builder.getIndexType(), isImaginary);
      contribute(builder, loc, kind, fir::CoordinateOp::create(builder, loc, builder.getRefType(part), parts, index),
                 fir::factory::Complex(builder, loc).extractComplexPart(value, isImaginary));
    }
    return;
  }
  if (auto logical = dyn_cast<fir::LogicalType>(value.getType())) {
    value = builder.createConvert(loc, builder.getI1Type(), value);
    // a .eqv. b is a .neqv. .not. b.
    if (kind == Operator::EQV)
      value = builder.genNot(loc, value);
    value = arith::ExtUIOp::create(builder, loc, builder.getIntegerType(8 * logical.getFKind()), value);
  }
  std::string type =
      (isa<FloatType>(value.getType()) ? "f" : "i") + std::to_string(value.getType().getIntOrFloatBitWidth());
  callC(builder, loc, runtimePrefix + "reduce_" + nameOf(kind) + "_" + type, {result, spill(builder, loc, value)});
}

} // namespace fatlink
