// Runs flang's front end, then the steps of Passes.h.
#include "Frontend.h"
#include "flang/Frontend/TextDiagnosticPrinter.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/TargetSelect.h"

namespace fatlink {
namespace {
namespace frontend = Fortran::frontend;

class Action : public Frontend {
public:
  explicit Action(const Job &job) : Frontend(job) {}
  bool isDone = false;

private:
  void executeAction() override { isDone = succeeded(compile()); }

  LogicalResult compile() {
    ModuleOp unit = *mlirModule;
    if (failed(expandArrayReductions(unit)) || failed(repairKernelLoops(unit)) || failed(outlineKernelLoops(unit)) ||
        failed(lowerLaunches(unit)))
      return failure();
    DeviceSymbols symbols;
    OwningOpRef<ModuleOp> deviceHalf = splitOffDevice(unit, symbols);
    if (!deviceHalf)
      return failure();
    if (failed(prepareAllocations(unit)) || failed(lowerHostData(unit)))
      return failure();

    // The device's pipeline turns off some of flang's passes for good, so the host goes first.
    generateLLVMIR();
    if (!llvmModule)
      return failure();
    std::unique_ptr<llvm::Module> device = compileDevice(*deviceHalf, symbols);
    if (!device)
      return failure();
    report(*device, symbols);
    job.setModules(job.output, llvm::wrap(llvmModule.release()), llvm::wrap(device.release()));
    return success();
  }

  std::unique_ptr<llvm::Module> compileDevice(ModuleOp half, DeviceSymbols &symbols) {
    if (failed(lowerKernelParameters(half)) || failed(lowerSharedVariables(half, symbols)))
      return nullptr;
    avoidRuntimeCalls(half);
    // Below -O2, flang calls its runtime for array syntax, and there is none on the GPU.
    auto &invocation = getInstance().getInvocation();
    MLIRToLLVMPassPipelineConfig config(llvm::OptimizationLevel::O2, invocation.getCodeGenOpts(),
                                        invocation.getLoweringOpts().getMathOptions());
    return generateDeviceIR(half, config, getCurrentFile(), symbols, *llvmCtx);
  }

  void report(const llvm::Module &device, const DeviceSymbols &symbols) {
    for (const llvm::GlobalVariable &variable : device.globals()) {
      std::string name = variable.getName().str();
      Space space = symbols.spaces.contains(name) ? symbols.spaces.lookup(name) : Space::Global;
      job.addVariable(job.output, name.c_str(), unsigned(space), symbols.variables.contains(name),
                      symbols.managed.contains(name));
    }
    for (auto [symbol, loc] : symbols.libraryCalls)
      job.addLibraryCall(job.output, symbol.str().c_str(), sourceName(symbol).c_str(), prefixOf(loc).c_str());
  }
};

/// Hands the values of -mllvm and -mmlir to LLVM.
bool applyLibraryOptions(const frontend::FrontendOptions &options) {
  std::vector<const char *> words = {"cuf-to-ir"};
  for (const std::string &word : llvm::concat<const std::string>(options.llvmArgs, options.mlirArgs))
    words.push_back(word.c_str());
  registerMLIRContextCLOptions();
  registerPassManagerCLOptions();
  return llvm::cl::ParseCommandLineOptions(words.size(), words.data(), "", &llvm::errs());
}

bool run(const Job &job) {
  llvm::sys::AddSignalHandler([](void *) { llvm::errs() << "cuf-to-ir: error: the compiler has crashed\n"; }, nullptr);
  llvm::InitializeNativeTarget();
  // Never freed: taking flang's trees apart would only cost time, and the modules need their context.
  auto &instance = *new frontend::CompilerInstance;
  instance.createDiagnostics();
  std::vector<const char *> arguments;
  for (const char *const *word = job.flangArguments; *word; word++)
    arguments.push_back(*word);
  frontend::CompilerInvocation &invocation = instance.getInvocation();
  if (!frontend::CompilerInvocation::createFromArgs(invocation, arguments, instance.getDiagnostics(), "cuf-to-ir") ||
      !applyLibraryOptions(invocation.getFrontendOpts()))
    return false;

  frontend::FrontendOptions &options = invocation.getFrontendOpts();
  using Fortran::common::LanguageFeature;
  if (options.inputs.size() != 1 || options.features.IsEnabled(LanguageFeature::OpenACC) ||
      !invocation.getLangOpts().OMPTargetTriples.empty()) {
    llvm::errs() << "error: expected one source file, and neither OpenACC nor OpenMP offloading\n";
    return false;
  }
  options.features.Enable(LanguageFeature::CudaManaged, job.managed);
  auto &action = *new Action(job);
  return instance.executeAction(action) && action.isDone;
}

} // namespace
} // namespace fatlink

bool cuf_to_ir_run(const Job *job) { return fatlink::run(*job); }

bool cuf_to_ir_knows_gpu(const char *arch) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTargetMC();
  std::string problem;
  llvm::Triple triple("nvptx64");
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, problem);
  return std::unique_ptr<llvm::MCSubtargetInfo>(target->createMCSubtargetInfo(triple, "", ""))->isCPUStringValid(arch);
}
