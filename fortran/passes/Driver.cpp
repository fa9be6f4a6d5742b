// Runs flang's front end, then the steps of Passes.h.
#include "Frontend.h"
#include "flang/Frontend/TextDiagnosticPrinter.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace fatlink {
namespace {
namespace frontend = Fortran::frontend;

/// Prints `file:line:column: error: message`.
void print(Diagnostic &diagnostic) {
  if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
    llvm::errs() << place.getFilename().getValue() << ':' << place.getLine() << ':' << place.getColumn() << ": ";
  bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
  llvm::errs() << (isError ? "error: " : "warning: ") << diagnostic << '\n';
}

class Action : public Frontend {
public:
  explicit Action(const Job &job) : Frontend(job) {}
  bool isDone = false;

private:
  void executeAction() override {
    ScopedDiagnosticHandler handler(mlirCtx.get(), print);
    isDone = succeeded(compile());
  }

  LogicalResult compile() {
    ModuleOp unit = *mlirModule;
    if (failed(expandArrayReductions(unit)) || failed(repairKernelLoops(unit)) || failed(outlineKernelLoops(unit)) ||
        failed(lowerLaunches(unit)))
      return failure();
    DeviceSymbols symbols;
    OwningOpRef<ModuleOp> deviceHalf = splitOffDevice(unit, symbols);
    if (!deviceHalf)
      return failure();
    prepareAllocations(unit);
    if (failed(lowerHostData(unit)))
      return failure();

    // The device's pipeline turns off some of flang's passes for good, so the host goes first.
    generateLLVMIR();
    if (!llvmModule)
      return failure();
    keepDescriptorsOnStack(*llvmModule);
    std::unique_ptr<llvm::Module> device = compileDevice(*deviceHalf, symbols);
    if (!device || (job.constructor && failed(addConstructor(*llvmModule, *device, symbols))))
      return failure();

    addOutput(*llvmModule);
    for (const char *const *arch = job.archs; *arch; arch++) {
      std::unique_ptr<llvm::Module> copy = llvm::CloneModule(*device);
      if (failed(optimiseFor(*arch, *copy)))
        return failure();
      addOutput(*copy);
    }
    return success();
  }

  std::unique_ptr<llvm::Module> compileDevice(ModuleOp half, DeviceSymbols &symbols) {
    if (failed(lowerKernelParameters(half)) || failed(lowerSharedVariables(half, symbols)))
      return nullptr;
    // Below -O2, flang calls its runtime for array syntax, and there is none on the GPU.
    auto &invocation = getInstance().getInvocation();
    MLIRToLLVMPassPipelineConfig config(llvm::OptimizationLevel::O2, invocation.getCodeGenOpts(),
                                        invocation.getLoweringOpts().getMathOptions());
    auto device = generateDeviceIR(half, config, getCurrentFile(), symbols, *llvmCtx);
    return device && succeeded(linkDeviceLibraries(*device, symbols, job)) ? std::move(device) : nullptr;
  }

  void addOutput(const llvm::Module &module) {
    std::string bytes;
    llvm::raw_string_ostream stream(bytes);
    if (job.bitcode)
      llvm::WriteBitcodeToFile(module, stream);
    else
      stream << module;
    job.addOutput(job.outputs, bytes.data(), bytes.size());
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
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  // Never freed: taking flang's trees apart would only cost time.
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

bool cuf_to_ir_run(Job *job) { return fatlink::run(*job); }
