#include "Frontend.h"
#include "flang/Lower/Bridge.h"
#include "flang/Lower/Mangler.h"
#include "flang/Optimizer/Support/InitFIR.h"
#include "flang/Optimizer/Support/Utils.h"
#include "flang/Parser/parse-tree-visitor.h"
#include "flang/Parser/parsing.h"
#include "flang/Semantics/scope.h"
#include "flang/Semantics/semantics.h"
#include "flang/Semantics/tools.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

namespace fatlink {
namespace {
namespace semantics = Fortran::semantics;
using Fortran::common::LanguageFeature;

/// flang gives each device procedure the names of its `cudadevice` module. This adds those of `__fatlink_device`.
void addDeviceIntrinsics(semantics::SemanticsContext &context, const Job &job) {
  context.UseFortranBuiltinsModule();
  auto &intrinsics = const_cast<semantics::Scope &>(context.GetCUDADeviceScope());
  // Only an intrinsic module can be asked for.
  context.set_intrinsicModuleDirectories({job.flangModules, job.ownModules});
  const semantics::Scope *additions = context.GetBuiltinModule("__fatlink_device");
  context.set_intrinsicModuleDirectories({job.flangModules});
  for (const auto &[name, symbol] : *additions) {
    if (symbol->attrs().test(semantics::Attr::PRIVATE))
      continue;
    intrinsics.erase(name);
    intrinsics.try_emplace(name, semantics::Attrs(), semantics::UseDetails(name, *symbol));
  }
}

/// The prescanner has joined continuation lines, and put all in lower case.
bool mayHaveDeviceProcedure(Fortran::parser::CharBlock source) {
  return llvm::any_of(llvm::split(StringRef(source.begin(), source.size()), '\n'), [](StringRef line) {
    return line.contains("attributes") && (line.contains("subroutine") || line.contains("function"));
  });
}

/// flang drops the mask of a DO CONCURRENT that is a kernel loop.
struct MaskFinder {
  semantics::SemanticsContext &context;

  template <class Node> bool Pre(const Node &) { return true; }
  template <class Node> void Post(const Node &) {}
  bool Pre(const Fortran::parser::Expr &) { return false; }
  bool Pre(const Fortran::parser::SpecificationPart &) { return false; }

  void Post(const Fortran::parser::CUFKernelDoConstruct &kernel) {
    using namespace Fortran::parser;
    const auto &loop = std::get<std::optional<DoConstruct>>(kernel.t);
    if (!loop || !loop->IsDoConcurrent())
      return;
    const auto &header = std::get<ConcurrentHeader>(std::get<LoopControl::Concurrent>(loop->GetLoopControl()->u).t);
    if (std::get<std::optional<ScalarLogicalExpr>>(header.t))
      context.Say(std::get<CUFKernelDoConstruct::Directive>(kernel.t).source,
                  "A kernel loop cannot have a mask; test it with IF in the body"_err_en_US);
  }
};

/// -gpu=managed. flang then lets host arrays stand for device arrays, but still allocates them on the heap.
void makeAllocatablesManaged(semantics::Scope &scope) {
  if (scope.IsIntrinsicModules() || semantics::IsCUDADeviceContext(&scope))
    return;
  for (auto &[name, symbol] : scope) {
    auto *object = symbol->detailsIf<semantics::ObjectEntityDetails>();
    if (object && !object->cudaDataAttr() && !object->isFuncResult() && semantics::IsAllocatableOrPointer(*symbol))
      object->set_cudaDataAttr(Fortran::common::CUDADataAttr::Managed);
  }
  for (semantics::Scope &child : scope.children())
    makeAllocatablesManaged(child);
}

StringRef intentOf(const semantics::Symbol &dummy) {
  if (dummy.attrs().HasAny({semantics::Attr::INTENT_IN, semantics::Attr::VALUE}))
    return "in";
  if (dummy.attrs().test(semantics::Attr::INTENT_OUT))
    return "out";
  return dummy.attrs().test(semantics::Attr::INTENT_INOUT) ? "inout" : "";
}

/// FIR does not say which arguments of another unit's procedure are VALUE, or what their intent is.
void markArguments(const semantics::Scope &scope, SymbolTable &functions) {
  for (const semantics::Scope &child : scope.children())
    markArguments(child, functions);
  const auto *procedure = scope.symbol() ? scope.symbol()->detailsIf<semantics::SubprogramDetails>() : nullptr;
  if (!procedure || !procedure->cudaSubprogramAttrs() || procedure->isDummy())
    return;
  auto function = functions.lookup<func::FuncOp>(Fortran::lower::mangle::mangleName(*scope.symbol()));
  if (!function || function.getNumArguments() != procedure->dummyArgs().size())
    return;
  Builder builder(function);
  for (auto [index, dummy] : llvm::enumerate(procedure->dummyArgs())) {
    if (dummy && dummy->attrs().test(semantics::Attr::VALUE))
      function.setArgAttr(index, valueAttr, builder.getUnitAttr());
    if (dummy && !intentOf(*dummy).empty())
      function.setArgAttr(index, intentAttr, builder.getStringAttr(intentOf(*dummy)));
  }
}

} // namespace

bool Frontend::beginSourceFileAction() {
  if (!runPrescan() || !runParse(/*emitMessages=*/false) || !analyse() || !generateRtTypeTables())
    return false;
  lower();
  if (failed(repairLowering(*mlirModule)))
    return false;
  SymbolTable functions(*mlirModule);
  markArguments(getInstance().getSemanticsContext().globalScope(), functions);
  return succeeded(lowerOpenMP()) && succeeded(verify(*mlirModule));
}

bool Frontend::analyse() {
  auto &instance = getInstance();
  semantics::SemanticsContext &context = instance.createNewSemanticsContext();
  context.messages().Annex(std::move(instance.getParsing().messages()));
  // flang would look for its modules beside this command.
  context.set_intrinsicModuleDirectories({job.flangModules});
  // Reading the intrinsics takes longer than compiling a small unit, and only a device procedure sees them.
  if (mayHaveDeviceProcedure(instance.getParsing().cooked().AsCharBlock()))
    addDeviceIntrinsics(context, job);
  instance.setSemantics(std::make_unique<semantics::Semantics>(context, *instance.getParsing().parseTree()));
  semantics::Semantics &analysis = instance.getSemantics();
  analysis.set_hermeticModuleFileOutput(instance.getInvocation().getHermeticModuleFileOutput());
  analysis.Perform();
  MaskFinder masks{context};
  Fortran::parser::Walk(std::as_const(*instance.getParsing().parseTree()), masks);
  if (reportFatalSemanticErrors())
    return false;
  analysis.EmitMessages(instance.getSemaOutputStream());
  if (context.IsEnabled(LanguageFeature::CudaManaged))
    makeAllocatablesManaged(context.globalScope());
  return true;
}

void Frontend::lower() {
  DialectRegistry registry;
  fir::support::registerDialects(registry);
  fir::support::addFIRExtensions(registry);
  registerNVVMDialectTranslation(registry);
  mlirCtx = std::make_unique<MLIRContext>(registry, MLIRContext::Threading::DISABLED);
  mlirCtx->printOpOnDiagnostic(false);
  mlirCtx->getDiagEngine().registerHandler(printDiagnostic);
  fir::support::loadDialects(*mlirCtx);
  fir::support::registerLLVMTranslation(*mlirCtx);
  llvmCtx = std::make_unique<llvm::LLVMContext>();

  auto &instance = getInstance();
  auto &invocation = instance.getInvocation();
  semantics::SemanticsContext &context = instance.getSemanticsContext();
  fir::KindMapping kinds(mlirCtx.get(), ArrayRef<fir::KindTy>(fir::fromDefaultKinds(context.defaultKinds())));
  auto bridge = Fortran::lower::LoweringBridge::create(
      *mlirCtx, context, context.defaultKinds(), context.intrinsics(), context.targetCharacteristics(),
      instance.getAllCookedSources(), invocation.getTargetOpts().triple, kinds, invocation.getLoweringOpts(),
      invocation.getFrontendOpts().envDefaults, invocation.getFrontendOpts().features, instance.getTargetMachine(),
      invocation.getTargetOpts(), invocation.getCodeGenOpts());
  if (invocation.getFrontendOpts().features.IsEnabled(LanguageFeature::OpenMP)) {
    setOffloadModuleInterfaceAttributes(bridge.getModule(), invocation.getLangOpts());
    setOpenMPVersionAttribute(bridge.getModule(), invocation.getLangOpts().OpenMPVersion);
  }
  bridge.lower(*instance.getParsing().parseTree(), context);
  mlirModule = bridge.getModuleAndRelease();
}

LogicalResult Frontend::lowerOpenMP() {
  auto &invocation = getInstance().getInvocation();
  if (!invocation.getFrontendOpts().features.IsEnabled(LanguageFeature::OpenMP))
    return success();
  PassManager passes(mlirCtx.get(), ModuleOp::getOperationName(), PassManager::Nesting::Implicit);
  fir::createOpenMPFIRPassPipeline(passes,
                                   {/*isTargetDevice=*/false, invocation.getCodeGenOpts().getDoConcurrentMapping()});
  return passes.run(*mlirModule);
}

} // namespace fatlink
