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

/// The device's heap is slow, and too small to serve every thread. Its stack has room only for what ptxas can count,
/// so this marks the other temporaries for flang's pass that moves them there.
struct KeepDynamicArraysOnHeap : PassWrapper<KeepDynamicArraysOnHeap, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(KeepDynamicArraysOnHeap)

  void runOnOperation() override {
    for (auto array : collect<fir::AllocMemOp>(getOperation()))
      if (!llvm::all_of(array->getOperands(), [](Value size) { return fir::getIntIfConstant(size).has_value(); }))
        array->setAttr(fir::MustBeHeapAttr::getAttrName(), BoolAttr::get(&getContext(), true));
  }
};

LogicalResult runFlangPipeline(ModuleOp device, MLIRToLLVMPassPipelineConfig &config, StringRef source) {
  // Between two barriers another thread may write a dummy argument, so Fortran's rules on aliasing do not hold.
  config.AliasAnalysis = config.LoopVersioning = false;
  config.SkipConvertComplexPow = config.StackArrays = true;
  config.registerFIROptEarlyEPCallbacks([](PassManager &passes, llvm::OptimizationLevel) {
    passes.addPass(std::make_unique<KeepDynamicArraysOnHeap>());
  });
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
  if (failed(runFlangPipeline(device, config, source)) || failed(convertToLLVMDialect(device)))
    return nullptr;
  if (config.DebugInfo != llvm::codegenoptions::NoDebugInfo)
    keepOnlyLineDirectives(device);
  listLibraryCalls(device, symbols);
  return translateModuleToLLVMIR(device, context, source);
}

} // namespace fatlink
