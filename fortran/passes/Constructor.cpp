// --constructor: registration as flang's own pass would write it.
#include "Passes.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace fatlink {

/// ```c
/// static void __cudaFortranConstructor(void) {
///   _FortranACUFRegisterAllocator();
///   void *module = _FortranACUFRegisterModule(&cuda_device_mod_binary);
///   _FortranACUFRegisterFunction(module, kernel, "kernel"); ...
///   _FortranACUFRegisterVariable(module, &variable, "variable", sizeof variable); ...
/// }
/// ```
LogicalResult addConstructor(llvm::Module &host, const llvm::Module &device, const DeviceSymbols &symbols) {
  if (!symbols.managed.empty()) {
    llvm::errs() << "error: flang's constructor cannot register the managed variable " << symbols.managed.front()
                 << "; leave out --constructor\n";
    return failure();
  }
  llvm::IRBuilder<> builder(host.getContext());
  llvm::Type *nothing = builder.getVoidTy();
  auto *constructor = llvm::Function::Create(llvm::FunctionType::get(nothing, false), llvm::Function::InternalLinkage,
                                             "__cudaFortranConstructor", host);
  builder.SetInsertPoint(llvm::BasicBlock::Create(host.getContext(), "", constructor));
  auto call = [&](llvm::Type *result, const Twine &entry, ArrayRef<llvm::Value *> arguments) {
    auto types = llvm::map_to_vector(arguments, [](llvm::Value *argument) { return argument->getType(); });
    auto *type = llvm::FunctionType::get(result, types, false);
    return builder.CreateCall(host.getOrInsertFunction(("_FortranACUF" + entry).str(), type), arguments);
  };

  call(nothing, "RegisterAllocator", {});
  llvm::Value *image = host.getOrInsertGlobal("cuda_device_mod_binary", builder.getInt8Ty());
  llvm::Value *module = call(builder.getPtrTy(), "RegisterModule", image);
  for (const llvm::Function &kernel : device)
    if (kernel.hasKernelCallingConv() && !kernel.isDeclaration())
      call(nothing, "RegisterFunction",
           {module, host.getFunction(kernel.getName()), builder.CreateGlobalString(kernel.getName())});
  for (const std::string &name : symbols.variables) {
    llvm::GlobalVariable *variable = host.getNamedGlobal(name);
    llvm::Value *size = builder.getInt64(host.getDataLayout().getTypeAllocSize(variable->getValueType()));
    call(nothing, "RegisterVariable", {module, variable, builder.CreateGlobalString(name), size});
  }
  builder.CreateRetVoid();
  llvm::appendToGlobalCtors(host, constructor, 0);
  return success();
}

} // namespace fatlink
