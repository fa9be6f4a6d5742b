#include "Support.h"

namespace fatlink {

fir::FirOpBuilder builderAt(Operation *op) {
  OpBuilder builder(op);
  return fir::FirOpBuilder(builder, op->getParentOfType<ModuleOp>());
}

Type pointerType(fir::FirOpBuilder &builder) { return builder.getRefType(builder.getI8Type()); }

Value callC(fir::FirOpBuilder &builder, Location loc, const Twine &name, ValueRange arguments, Type result) {
  SmallVector<Value> values(arguments);
  for (Value &value : values)
    if (fir::isa_ref_type(value.getType()))
      value = builder.createConvert(loc, pointerType(builder), value);
  auto type = builder.getFunctionType(ValueRange(values).getTypes(), result ? TypeRange(result) : TypeRange());
  func::FuncOp function = builder.createFunction(loc, name.str(), type);
  // flang may have declared its own entries already, with other types of reference.
  for (auto [value, parameter] : llvm::zip(values, function.getArgumentTypes()))
    value = builder.createConvert(loc, parameter, value);
  auto call = fir::CallOp::create(builder, loc, function, values);
  return result ? builder.createConvert(loc, result, call.getResult(0)) : Value();
}

SmallVector<Value> withPlace(fir::FirOpBuilder &builder, Location loc, SmallVector<Value> arguments) {
  arguments.push_back(fir::factory::locationToFilename(builder, loc));
  arguments.push_back(fir::factory::locationToLineNo(builder, loc, builder.getI32Type()));
  return arguments;
}

Value spill(fir::FirOpBuilder &builder, Location loc, Value value) {
  Value address = builder.createTemporary(loc, value.getType());
  fir::StoreOp::create(builder, loc, value, address);
  return address;
}

std::pair<uint64_t, unsigned> layoutOf(Type type, Operation *near) {
  auto module = near->getParentOfType<ModuleOp>();
  auto [size, alignment] =
      fir::getTypeSizeAndAlignmentOrCrash(near->getLoc(), type, DataLayout(module), fir::getKindMapping(module));
  return {llvm::alignTo(size, alignment), alignment};
}

std::optional<cuf::ProcAttribute> procedureKind(Operation *function) {
  auto attribute = function->getAttrOfType<cuf::ProcAttributeAttr>(cuf::getProcAttrName());
  return attribute ? std::optional(attribute.getValue()) : std::nullopt;
}

bool isKernel(Operation *function) {
  return procedureKind(function) == cuf::ProcAttribute::Global ||
         procedureKind(function) == cuf::ProcAttribute::GridGlobal;
}

bool runsOnDevice(Operation *function) {
  return procedureKind(function).value_or(cuf::ProcAttribute::Host) != cuf::ProcAttribute::Host;
}

bool isCommonScalar(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    type = complex.getElementType();
  return type.isF32() || type.isF64() || isa<fir::LogicalType>(type) ||
         (type.isSignlessInteger() && type.getIntOrFloatBitWidth() <= 64);
}

bool isDescriptorReference(Type type) { return fir::isBoxAddress(type); }

/// One step from a part or a view towards its variable, or null.
static Value viewed(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<hlfir::DeclareOp, hlfir::DesignateOp, fir::EmboxOp, fir::ReboxOp, fir::BoxAddrOp, fir::ConvertOp>(
          op))
    return op->getOperand(0);
  if (auto load = dyn_cast_or_null<fir::LoadOp>(op); load && isa<fir::BaseBoxType>(load.getType()))
    return load.getMemref();
  return {};
}

Value baseOf(Value value) {
  while (Value next = viewed(value))
    value = next;
  return value;
}

std::optional<cuf::DataAttribute> dataAttributeOf(Value value) {
  // flang's host copy of a device operand keeps the attribute.
  Value base = baseOf(value);
  if (base.getDefiningOp<fir::AllocMemOp>() || base.getDefiningOp<hlfir::AssociateOp>())
    return std::nullopt;
  if (base.getDefiningOp<fir::AllocaOp>() && !isDescriptorReference(base.getType()))
    return std::nullopt;
  for (; value; value = viewed(value))
    if (auto declare = value.getDefiningOp<hlfir::DeclareOp>(); declare && declare.getDataAttr())
      return declare.getDataAttr();
  return std::nullopt;
}

bool isDeviceData(Value value) {
  return dataAttributeOf(value).value_or(cuf::DataAttribute::Pinned) != cuf::DataAttribute::Pinned;
}

bool isDescriptorComponent(Value value) {
  for (; value; value = viewed(value))
    if (value.getDefiningOp<hlfir::DesignateOp>() && isDescriptorReference(value.getType()))
      return true;
  return false;
}

OpOperand *initialisedBy(Operation *op) {
  if (auto call = dyn_cast<fir::CallOp>(op); call && calleeName(call) == "_FortranAInitialize")
    return &op->getOpOperand(0);
  return isa<fir::CopyOp>(op) ? &op->getOpOperand(1) : nullptr;
}

StringRef calleeName(fir::CallOp call) {
  return call.getCallee() ? call.getCallee()->getLeafReference().getValue() : "";
}

std::string sourceName(StringRef symbol) { return fir::NameUniquer::deconstruct(symbol).second.name; }

std::string prefixOf(Location loc) {
  auto place = loc->findInstanceOf<FileLineColLoc>();
  return place ? (place.getFilename().getValue() + ":" + Twine(place.getLine()) + ":" + Twine(place.getColumn()) + ": ")
                     .str()
               : "";
}

void printDiagnostic(Diagnostic &diagnostic) {
  bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
  llvm::errs() << prefixOf(diagnostic.getLocation()) << (isError ? "error: " : "warning: ") << diagnostic << '\n';
}

} // namespace fatlink
