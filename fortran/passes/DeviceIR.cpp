// The last steps on the device's half, in LLVM IR: address spaces, libraries and optimisation.
#include "Support.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/Internalize.h"

namespace fatlink {
namespace {

/// The driver supplies these.
constexpr StringLiteral systemCalls[] = {"malloc", "free", "vprintf"};

/// At least `sizeof(Line)` of device/print.c.
constexpr unsigned lineSize = 640;

void moveToAddressSpace(llvm::GlobalVariable &old, Space space) {
  auto *moved = new llvm::GlobalVariable(*old.getParent(), old.getValueType(), old.isConstant(), old.getLinkage(),
                                         old.hasInitializer() ? old.getInitializer() : nullptr, "", &old,
                                         llvm::GlobalValue::NotThreadLocal, unsigned(space));
  moved->takeName(&old);
  moved->setAlignment(old.getAlign());
  if (space == Space::Shared && (moved->hasInitializer() || moved->hasLocalLinkage()))
    moved->setInitializer(llvm::UndefValue::get(moved->getValueType()));
  // Each unit can have its own strings and tables, and then only those that it uses.
  if (moved->hasLinkOnceLinkage())
    moved->setLinkage(llvm::GlobalValue::InternalLinkage);
  old.replaceAllUsesWith(llvm::ConstantExpr::getAddrSpaceCast(moved, old.getType()));
  old.eraseFromParent();
}

void placeVariables(llvm::Module &device, const DeviceSymbols &symbols) {
  for (llvm::GlobalVariable &variable : llvm::make_early_inc_range(device.globals()))
    moveToAddressSpace(variable, symbols.spaces.contains(variable.getName()) ? symbols.spaces.lookup(variable.getName())
                                                                             : Space::Global);
  for (const std::string &name : symbols.variables)
    device.getNamedGlobal(name)->setExternallyInitialized(true);
  llvm::LLVMContext &context = device.getContext();
  for (const std::string &name : symbols.managed) {
    llvm::Metadata *mark[] = {llvm::ValueAsMetadata::get(device.getNamedGlobal(name)),
                              llvm::MDString::get(context, "managed"),
                              llvm::ValueAsMetadata::get(llvm::IRBuilder<>(context).getInt32(1))};
    device.getOrInsertNamedMetadata("nvvm.annotations")->addOperand(llvm::MDNode::get(context, mark));
  }
}

/// Gives each PRINT statement a buffer on the stack, in place of its file name. The device's heap is small.
void supplyLineBuffers(llvm::Module &device) {
  llvm::Function *begin = device.getFunction("_FortranAioBeginExternalListOutput");
  if (!begin)
    return;
  llvm::DenseMap<llvm::Function *, llvm::Value *> buffers;
  for (llvm::User *user : begin->users()) {
    auto *call = cast<llvm::CallInst>(user);
    llvm::IRBuilder<> builder(&call->getFunction()->front().front());
    llvm::Value *&buffer = buffers[call->getFunction()];
    if (!buffer)
      buffer = builder.CreateAlloca(llvm::ArrayType::get(builder.getInt64Ty(), lineSize / 8));
    call->setArgOperand(1, buffer);
  }
}

/// NINT. LLVM would call libm for it.
void expandRoundingToInteger(llvm::Module &device) {
  for (llvm::Function &function : llvm::make_early_inc_range(device)) {
    if (function.getIntrinsicID() != llvm::Intrinsic::lround && function.getIntrinsicID() != llvm::Intrinsic::llround)
      continue;
    for (llvm::User *user : llvm::make_early_inc_range(function.users())) {
      auto *call = cast<llvm::CallInst>(user);
      llvm::IRBuilder<> builder(call);
      llvm::Value *rounded = builder.CreateUnaryIntrinsic(llvm::Intrinsic::round, call->getArgOperand(0));
      call->replaceAllUsesWith(builder.CreateFPToSI(rounded, call->getType()));
      call->eraseFromParent();
    }
  }
}

/// Links in what the module uses of a library, as its own.
void link(llvm::Module &device, std::unique_ptr<llvm::Module> library) {
  library->setTargetTriple(device.getTargetTriple());
  library->setDataLayout(device.getDataLayout());
  llvm::Linker::linkModules(device, std::move(library), llvm::Linker::LinkOnlyNeeded,
                            [](llvm::Module &module, const llvm::StringSet<> &linked) {
                              llvm::internalizeModule(module, [&](const llvm::GlobalValue &global) {
                                return !linked.contains(global.getName());
                              });
                            });
}

bool isUndefined(llvm::Module &device, StringRef name) {
  llvm::Function *function = device.getFunction(name);
  return function && function->isDeclaration() && !function->isIntrinsic() && !llvm::is_contained(systemCalls, name);
}

/// flang calls some functions by libm's names. libdevice has them as `__nv_NAME`.
void redirectToLibdevice(llvm::Module &device, llvm::Module &libdevice, StringRef name) {
  std::string ownName = ("__nv_" + name).str();
  llvm::Function *function = device.getFunction(name), *own = libdevice.getFunction(ownName);
  if (!own || own->getFunctionType() != function->getFunctionType())
    return;
  function->replaceAllUsesWith(device.getOrInsertFunction(ownName, own->getFunctionType()).getCallee());
  function->eraseFromParent();
}

LogicalResult refuseCall(StringRef name, Location loc) {
  if (name.starts_with("_FortranAio"))
    return emitError(loc, "of input and output, device code supports only list-directed PRINT of intrinsic types");
  if (name.starts_with("_FortranA"))
    return emitError(loc) << "this needs " << name << " of the Fortran runtime, which device code does not have";
  return emitError(loc) << "device code cannot call '" << sourceName(name) << "'";
}

} // namespace

LogicalResult linkDeviceLibraries(llvm::Module &device, const DeviceSymbols &symbols, const Job &job) {
  llvm::Triple triple("nvptx64-nvidia-cuda");
  device.setTargetTriple(triple);
  device.setDataLayout(triple.computeDataLayout());
  placeVariables(device, symbols);
  supplyLineBuffers(device);
  expandRoundingToInteger(device);
  keepDescriptorsOnStack(device);
  llvm::MemoryBufferRef library(StringRef(job.deviceLibrary, job.deviceLibrarySize), "the device library");
  link(device, llvm::cantFail(llvm::getLazyBitcodeModule(library, device.getContext())));

  auto lacking =
      llvm::filter_to_vector(symbols.libraryCalls, [&](auto call) { return isUndefined(device, call.first); });
  auto isFromLibdevice = [](llvm::Function &function) { return function.getName().starts_with("__nv_"); };
  if (lacking.empty() && llvm::none_of(device, isFromLibdevice))
    return success();
  llvm::SMDiagnostic problem;
  if (auto libdevice = llvm::getLazyIRFileModule(job.libdevice, problem, device.getContext())) {
    for (auto [name, loc] : lacking)
      redirectToLibdevice(device, *libdevice, name);
    link(device, std::move(libdevice));
  }
  for (auto [name, loc] : lacking) {
    if (!isUndefined(device, name))
      continue;
    if (problem.getMessage().empty() || !name.strref().starts_with("__nv_"))
      return refuseCall(name, loc);
    return emitError(loc, "this needs the CUDA toolkit's libdevice; name the toolkit with --cuda-path or CUDA_PATH");
  }
  return success();
}

LogicalResult optimiseFor(StringRef arch, llvm::Module &device) {
  std::string problem;
  const llvm::Triple &triple = device.getTargetTriple();
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!target ||
      !std::unique_ptr<llvm::MCSubtargetInfo>(target->createMCSubtargetInfo(triple, "", ""))->isCPUStringValid(arch)) {
    llvm::errs() << "error: LLVM cannot compile for " << arch << '\n';
    return failure();
  }
  for (llvm::Function &function : device) {
    if (function.isIntrinsic())
      continue;
    // Any callee may hold a barrier, which must not be duplicated into divergent branches.
    function.setConvergent();
    function.setComdat(nullptr);
    for (StringRef attribute : {"target-features", "tune-cpu", "frame-pointer"})
      function.removeFnAttr(attribute);
    function.addFnAttr("target-cpu", arch);
    // LLVM takes the oldest PTX that the GPU allows, and before sm_90 that may lack automatic arrays.
    if (std::stoi(arch.drop_front(strlen("sm_")).str()) < 90)
      function.addFnAttr("target-features", "+ptx78");
  }

  std::unique_ptr<llvm::TargetMachine> machine(target->createTargetMachine(triple, arch, "", {}, std::nullopt));
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(device, modules);
  return success();
}

} // namespace fatlink
