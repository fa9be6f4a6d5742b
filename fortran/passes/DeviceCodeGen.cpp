// From the device's HLFIR to LLVM IR.
//
// flang's pipeline serves up to its last pass, which rejects NVVM operations and turns maths into calls of libm. The
// same patterns are applied here, with libdevice's.
#include "Support.h"
#include "flang/Optimizer/CodeGen/TypeConverter.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ComplexToLLVM/ComplexToLLVM.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/IndexToLLVM/IndexToLLVM.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/NVVMToLLVM/NVVMToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Target/LLVMIR/Export.h"

namespace fatlink {
namespace {

bool isTooWide(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    type = complex.getElementType();
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() > 64;
}

LogicalResult checkSupported(Operation *op) {
  if (isa<cuf::CUFDialect>(op->getDialect()))
    return op->emitError("this use of device data is only supported on the host");
  if (llvm::any_of(op->getResultTypes(), isTooWide))
    return op->emitError("a GPU has no REAL of this kind");
  if (auto call = dyn_cast<fir::CallOp>(op); call && calleeName(call) == "_FortranAioOutputDescriptor") {
    auto conversion = call.getArgs()[1].getDefiningOp<fir::ConvertOp>();
    Type type = conversion ? hlfir::getFortranElementType(conversion.getValue().getType()) : Type();
    auto text = dyn_cast_or_null<fir::CharacterType>(type);
    bool isPrintable = text ? text.getFKind() == 1 : type && isCommonScalar(type);
    if (!isPrintable)
      return op->emitError("device code cannot print a value of this type");
  }
  // flang lays out calls as on the host, and for these types CUDA C++ does not.
  if (auto function = dyn_cast<func::FuncOp>(op); function && runsOnDevice(function) && fir::hasBindcAttr(function))
    if (!isKernel(function) &&
        llvm::any_of(llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes()),
                     llvm::IsaPred<ComplexType, fir::RecordType>))
      return op->emitError("a BIND(C) device procedure cannot pass a complex or a derived type by value");
  return success();
}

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

LogicalResult runFlangPipeline(ModuleOp device, MLIRToLLVMPassPipelineConfig &config, StringRef source) {
  // Between two barriers another thread may write a dummy argument, so Fortran's rules on aliasing do not hold.
  config.AliasAnalysis = config.LoopVersioning = false;
  config.SkipConvertComplexPow = true;
  config.InstrumentFunctionEntry = config.InstrumentFunctionExit = "";
  if (config.DebugInfo != llvm::codegenoptions::NoDebugInfo)
    config.DebugInfo = llvm::codegenoptions::DebugLineTablesOnly;
  disableFirToLlvmIr = true;
  PassManager passes(device.getContext(), ModuleOp::getOperationName(), PassManager::Nesting::Implicit);
  passes.enableVerifier(false);
  fir::registerDefaultInlinerPass(config);
  fir::createMLIRToLLVMPassPipeline(passes, config, source);
  ConvertMathToFuncsOptions powers;
  powers.minWidthOfFPowIExponent = 33; // libdevice has the narrower ones
  passes.addPass(createConvertMathToFuncs(powers));
  passes.addPass(createConvertComplexToStandardPass());
  return passes.run(device);
}

void setParameterAttributes(func::FuncOp function, fir::LLVMTypeConverter &types) {
  for (auto [index, type] : llvm::enumerate(function.getArgumentTypes())) {
    function.removeArgAttr(index, LLVM::LLVMDialect::getNoAliasAttrName());
    if (!function.getArgAttr(index, copiedAttr))
      continue;
    auto descriptor = dyn_cast<fir::BaseBoxType>(fir::unwrapRefType(type));
    Type content = descriptor ? types.convertBoxTypeAsStruct(descriptor) : types.convertType(fir::unwrapRefType(type));
    function.setArgAttr(index, LLVM::LLVMDialect::getByValAttrName(), TypeAttr::get(content));
  }
}

template <class From, class To> void replaceAll(ModuleOp device) {
  for (From op : collect<From>(device)) {
    IRRewriter rewriter(op);
    rewriter.replaceOpWithNewOp<To>(op, op.getType(), op->getOperands());
  }
}

LogicalResult convertToLLVMDialect(ModuleOp device) {
  // These are instructions of the GPU, and a unit with no other maths then needs no libdevice.
  replaceAll<math::AbsFOp, LLVM::FAbsOp>(device);
  replaceAll<math::SqrtOp, LLVM::SqrtOp>(device);
  replaceAll<math::CopySignOp, LLVM::CopySignOp>(device);

  std::optional<DataLayout> layout = fir::support::getOrSetMLIRDataLayout(device, /*allowDefaultLayout=*/true);
  fir::LLVMTypeConverter types(device, /*applyTBAA=*/false, /*forceUnifiedTBAATree=*/false, *layout);
  for (auto function : device.getOps<func::FuncOp>())
    setParameterAttributes(function, types);

  RewritePatternSet patterns(device.getContext());
  fir::FIRToLLVMPassOptions options;
  options.typeDescriptorsRenamedForAssembly = options.ignoreMissingTypeDescriptors = true;
  fir::populateFIRToLLVMConversionPatterns(types, patterns, options);
  populateFuncToLLVMConversionPatterns(types, patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  populateComplexToLLVMConversionPatterns(types, patterns);
  index::populateIndexToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateLibDeviceConversionPatterns(types, patterns, /*benefit=*/10);
  ConversionTarget target(*device.getContext());
  target.addLegalDialect<LLVM::LLVMDialect, NVVM::NVVMDialect>();
  target.addLegalOp<ModuleOp, UnrealizedConversionCastOp>();
  if (failed(applyFullConversion(device, target, std::move(patterns))))
    return failure();

  PassManager passes(device.getContext());
  passes.addPass(createReconcileUnrealizedCastsPass());
  passes.addPass(createConvertNVVMToLLVMPass());
  return passes.run(device);
}

/// ptxas takes full debug information only for code that is not optimised.
void keepOnlyLineDirectives(ModuleOp device) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](LLVM::DICompileUnitAttr unit) {
    return LLVM::DICompileUnitAttr::get(unit.getId(), unit.getSourceLanguage(), unit.getFile(), unit.getProducer(),
                                        unit.getIsOptimized(), LLVM::DIEmissionKind::DebugDirectivesOnly);
  });
  replacer.recursivelyReplaceElementsIn(device, /*replaceAttrs=*/true, /*replaceLocs=*/true);
}

void listLibraryCalls(ModuleOp device, DeviceSymbols &symbols) {
  SymbolTable table(device);
  for (auto call : collect<LLVM::CallOp>(device)) {
    auto callee = call.getCallee() ? table.lookup<LLVM::LLVMFuncOp>(*call.getCallee()) : nullptr;
    if (callee && callee.isExternal() && !callee->hasAttr(userProcedureAttr))
      symbols.libraryCalls.insert({callee.getSymNameAttr(), call.getLoc()});
  }
}

} // namespace

std::unique_ptr<llvm::Module> generateDeviceIR(ModuleOp device, MLIRToLLVMPassPipelineConfig config, StringRef source,
                                               DeviceSymbols &symbols, llvm::LLVMContext &context) {
  if (device.walk([](Operation *op) { return WalkResult(checkSupported(op)); }).wasInterrupted())
    return nullptr;
  llvm::for_each(collect<fir::CallOp>(device), inlineComplexMaths);
  llvm::for_each(collect<hlfir::AssignOp>(device), assignAsExpression);
  if (failed(runFlangPipeline(device, config, source)) || failed(convertToLLVMDialect(device)))
    return nullptr;
  if (config.DebugInfo != llvm::codegenoptions::NoDebugInfo)
    keepOnlyLineDirectives(device);
  listLibraryCalls(device, symbols);
  return translateModuleToLLVMIR(device, context, source);
}

} // namespace fatlink
