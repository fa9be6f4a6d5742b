// retarget DEVICE-IR... > CPU-IR
//
// Links NVPTX or AMDGPU IR and turns it into x86_64 IR, so that the model can run the real kernels,
// one thread after another. Each definition `x` becomes `device.x`; for a kernel that is
//
//     struct { void (*run)(void **arguments); uint64_t count, sizes[count]; }
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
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
  read_registers_from_memory(*module);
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
