// retarget DEVICE-IR... > CPU-IR
//
// Links NVPTX or AMDGPU IR and turns it into x86_64 IR, so that the model can run the real kernels.
// Each definition `x` becomes `device.x`; for a kernel that is
//
//     struct { void (*run)(void **arguments); uint64_t count, sizes[count]; }
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>

using namespace llvm;

namespace {

// clang 22 can rename a static's definition and leave earlier references behind.
void join_renamed_statics(Module &unit) {
  for (GlobalVariable &variable : unit.globals()) {
    for (StringRef marker : {"__static__", ".static."}) {
      auto [stem, id] = variable.getName().split(marker);
      if (GlobalVariable *reference = unit.getGlobalVariable(stem); reference && !id.empty())
        reference->replaceAllUsesWith(&variable);
    }
  }
}

void read_registers_from_memory(Module &module) {
  auto *type = ArrayType::get(Type::getInt32Ty(module.getContext()), 12);
  auto *registers =
      new GlobalVariable(module, type, false, GlobalValue::ExternalLinkage, Constant::getNullValue(type), ".registers");
  std::pair<StringRef, unsigned> rows[] = {{"nvvm.read.ptx.sreg.tid", 0},   {"nvvm.read.ptx.sreg.ntid", 1},
                                           {"nvvm.read.ptx.sreg.ctaid", 2}, {"nvvm.read.ptx.sreg.nctaid", 3},
                                           {"amdgcn.workitem.id", 0},       {"amdgcn.workgroup.id", 2}};
  for (auto [name, row] : rows)
    for (unsigned axis = 0; axis < 3; axis++)
      if (Function *intrinsic = module.getFunction(("llvm." + name + "." + Twine("xyz"[axis])).str()))
        for (User *call : make_early_inc_range(intrinsic->users())) {
          IRBuilder<> builder(cast<Instruction>(call));
          Value *address = builder.CreateConstGEP2_32(type, registers, 0, row * 3 + axis);
          call->replaceAllUsesWith(builder.CreateLoad(builder.getInt32Ty(), address));
          cast<Instruction>(call)->eraseFromParent();
        }
}

/// The model defines the GPU's instructions and the driver's functions, in instructions.cpp.
void call_model_for_instructions(Module &module) {
  for (Function &function : make_early_inc_range(module)) {
    StringRef name = function.getName();
    if (!function.isDeclaration() ||
        !(name.consume_front("llvm.nvvm.") || is_contained({"malloc", "free", "vprintf"}, name)))
      continue;
    FunctionCallee model = module.getOrInsertFunction(("model." + name).str(), function.getFunctionType());
    for (User *user : make_early_inc_range(function.users())) {
      auto *call = cast<CallInst>(user);
      call->setCalledFunction(model);
      call->setAttributes({});
      for (Use &argument : call->args())
        if (argument->getType()->isIntegerTy(1))
          call->addParamAttr(argument.getOperandNo(), Attribute::ZExt);
      // The model tells barriers apart by the address that they return to.
      call->setTailCallKind(CallInst::TCK_NoTail);
      call->setCannotMerge();
      call->setConvergent();
    }
  }
}

/// A load or store with such a hint is inline assembly.
void drop_cache_hint(CallInst &access) {
  IRBuilder<> builder(&access);
  if (access.getType()->isVoidTy())
    builder.CreateStore(access.getArgOperand(1), access.getArgOperand(0));
  else
    access.replaceAllUsesWith(builder.CreateLoad(access.getType(), access.getArgOperand(0), /*isVolatile=*/true));
  access.eraseFromParent();
}

/// libdevice has single instructions as inline assembly. The model defines those as `model.ptx.MNEMONIC`.
void call_model_for_assembly(Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call || !call->isInlineAsm())
      continue;
    StringRef mnemonic = cast<InlineAsm>(call->getCalledOperand())->getAsmString().trim().split(' ').first;
    if (mnemonic.starts_with("ld.") || mnemonic.starts_with("st.")) {
      drop_cache_hint(*call);
      continue;
    }
    // Longer sequences only reduce huge arguments of trigonometric functions.
    if (mnemonic.starts_with("{"))
      mnemonic = "sequence";
    if (!mnemonic.empty())
      call->setCalledFunction(
          function.getParent()->getOrInsertFunction(("model.ptx." + mnemonic).str(), call->getFunctionType()));
  }
}

void check_access(Instruction &access, Value *address, Value *size) {
  Value *object = getUnderlyingObject(address);
  if (auto *parameter = dyn_cast<Argument>(object);
      isa<AllocaInst>(object) || (parameter && parameter->hasPointeeInMemoryValueAttr()))
    return;
  IRBuilder<> builder(&access);
  auto check = access.getModule()->getOrInsertFunction("model.check_access", builder.getVoidTy(), builder.getPtrTy(),
                                                       builder.getInt64Ty());
  builder.CreateCall(check, {builder.CreateAddrSpaceCast(address, builder.getPtrTy()),
                             builder.CreateZExt(size, builder.getInt64Ty())});
}

/// Has the model check each access to memory, and run other threads wherever one may be waiting for them.
void watch_memory(Function &function) {
  Module &module = *function.getParent();
  for (Instruction *instruction : to_vector(make_pointer_range(instructions(function)))) {
    IRBuilder<> builder(instruction);
    auto size_of = [&](Type *type) { return builder.getInt64(module.getDataLayout().getTypeStoreSize(type)); };
    auto *update = dyn_cast<AtomicRMWInst>(instruction);
    if (Value *address = getLoadStorePointerOperand(instruction))
      check_access(*instruction, address, size_of(getLoadStoreType(instruction)));
    else if (update || isa<AtomicCmpXchgInst>(instruction))
      check_access(*instruction, instruction->getOperand(0), size_of(instruction->getOperand(1)->getType()));
    else if (auto *block = dyn_cast<MemIntrinsic>(instruction))
      check_access(*instruction, block->getRawDest(), block->getLength());
    if (auto *transfer = dyn_cast<MemTransferInst>(instruction))
      check_access(*instruction, transfer->getRawSource(), transfer->getLength());

    if (update || isa<AtomicCmpXchgInst>(instruction))
      builder.CreateCall(module.getOrInsertFunction("model.count_atomic", builder.getVoidTy()));
    bool polls = isa<LoadInst>(instruction) && (instruction->isAtomic() || instruction->isVolatile());
    if (polls || isa<AtomicCmpXchgInst>(instruction) || (update && update->getOperation() == AtomicRMWInst::Xchg))
      builder.CreateCall(module.getOrInsertFunction("model.give_way", builder.getVoidTy()));
  }
}

/// Lists the shared variables as `.shared` and the others as `.variables`, in rows of address and size.
void list_variables(Module &module) {
  constexpr unsigned shared_space = 3, most_shared_memory = 256 << 10;
  IRBuilder<> builder(module.getContext());
  auto row = [&](Constant *start, uint64_t size) {
    return ConstantStruct::getAnon({ConstantExpr::getPointerCast(start, builder.getPtrTy()), builder.getInt64(size)});
  };
  SmallVector<Constant *> shared, others;
  SmallVector<GlobalVariable *> dynamic;
  for (GlobalVariable &variable : module.globals()) {
    bool is_shared = variable.getAddressSpace() == shared_space;
    uint64_t size = module.getDataLayout().getTypeAllocSize(variable.getValueType());
    if (is_shared && variable.isDeclaration())
      dynamic.push_back(&variable);
    else if (!variable.isDeclaration() && !variable.getName().starts_with("llvm.") && size)
      (is_shared ? shared : others).push_back(row(&variable, size));
  }
  if (!dynamic.empty()) {
    auto *type = ArrayType::get(builder.getInt8Ty(), most_shared_memory);
    auto *memory = new GlobalVariable(module, type, false, GlobalValue::ExternalLinkage, Constant::getNullValue(type),
                                      ".dynamic", nullptr, GlobalValue::NotThreadLocal, shared_space);
    memory->setAlignment(Align(16));
    for (GlobalVariable *variable : dynamic)
      variable->replaceAllUsesWith(memory);
    shared.push_back(row(memory, 0));
  }
  for (auto [name, rows] : {std::pair(".shared", shared), std::pair(".variables", others)}) {
    rows.push_back(row(Constant::getNullValue(builder.getPtrTy()), 0));
    Constant *list = ConstantStruct::getAnon(rows);
    new GlobalVariable(module, list->getType(), true, GlobalValue::ExternalLinkage, list, name);
  }
}

void describe_kernel(Function &kernel) {
  Module &module = *kernel.getParent();
  IRBuilder<> builder(module.getContext());
  auto *type = FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false);
  auto *run = Function::Create(type, GlobalValue::InternalLinkage, "run", module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", run));

  SmallVector<Constant *> fields = {run, builder.getInt64(kernel.arg_size())};
  SmallVector<Value *> values;
  for (Argument &parameter : kernel.args()) {
    Value *slot = builder.CreateConstGEP1_32(builder.getPtrTy(), run->getArg(0), parameter.getArgNo());
    Value *address = builder.CreateLoad(builder.getPtrTy(), slot);
    Type *in_memory = parameter.getPointeeInMemoryValueType();
    values.push_back(in_memory ? builder.CreateAddrSpaceCast(address, parameter.getType())
                               : builder.CreateAlignedLoad(parameter.getType(), address, Align(1)));
    fields.push_back(
        builder.getInt64(module.getDataLayout().getTypeAllocSize(in_memory ? in_memory : parameter.getType())));
  }
  kernel.setCallingConv(CallingConv::C);
  builder.CreateCall(&kernel, values)->setAttributes(kernel.getAttributes().removeFnAttributes(module.getContext()));
  builder.CreateRetVoid();

  Constant *description = ConstantStruct::getAnon(fields);
  (new GlobalVariable(module, description->getType(), true, GlobalValue::ExternalLinkage, description))
      ->takeName(&kernel);
  kernel.setName("kernel");
}

void export_definition(GlobalObject &object) {
  object.setName("device." + object.getName());
  object.setLinkage(GlobalValue::ExternalLinkage);
  object.setVisibility(GlobalValue::ProtectedVisibility);
  object.setComdat(nullptr);
  object.setSection("");
  if (auto *variable = dyn_cast<GlobalVariable>(&object))
    variable->setConstant(false);
  if (auto *function = dyn_cast<Function>(&object))
    for (StringRef attribute : {"target-cpu", "target-features"})
      function->removeFnAttr(attribute);
}

} // namespace

int main(int argc, char **argv) {
  LLVMContext context;
  std::unique_ptr<Module> module;
  for (char *path : ArrayRef(argv + 1, argv + argc)) {
    SMDiagnostic error;
    auto unit = parseIRFile(path, error, context);
    if (!unit) {
      error.print("retarget", errs());
      return 1;
    }
    join_renamed_statics(*unit);
    if (!module)
      module = std::move(unit);
    else if (Linker::linkModules(*module, std::move(unit)))
      return 1;
  }

  StripDebugInfo(*module);
  for (Function &function : make_early_inc_range(*module)) {
    call_model_for_assembly(function);
    watch_memory(function);
  }
  list_variables(*module);
  read_registers_from_memory(*module);
  call_model_for_instructions(*module);
  for (Function &function : *module)
    if (function.hasKernelCallingConv() && !function.isDeclaration())
      describe_kernel(function);
  for (GlobalObject &object : module->global_objects())
    if (!object.isDeclaration() && !object.getName().starts_with("llvm."))
      export_definition(object);
  Triple cpu("x86_64-pc-linux-gnu");
  module->setTargetTriple(cpu);
  module->setDataLayout(cpu.computeDataLayout());
  module->print(outs(), nullptr);
}
