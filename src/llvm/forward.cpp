// What LLVM's C API lacks. Each function only forwards to LLVM; decisions are made in Rust.
// src/llvm/ffi.rs declares the same functions.

#include "llvm-c/Core.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/ModuleSummaryAnalysis.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Analysis/RuntimeLibcallInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/ModRef.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/FunctionComparator.h"

#include <cstring>

using namespace llvm;

static LLVMMemoryBufferRef toBuffer(SmallVector<char, 0> &Bytes) {
  return wrap(new SmallVectorMemoryBuffer(std::move(Bytes), false));
}

extern "C" {

struct FatlinkTargetOptions {
  bool FunctionSections, DataSections, UniqueSectionNames, AddressSignificance;
  bool EmulatedTLS, StackSizeSection, DwarfDirectory, FuseFloatOperations;
  int CompressDebugSections;
  const char *SplitDwarfFile;
};

void fatlink_set_target_options(LLVMTargetMachineRef Machine, const FatlinkTargetOptions *From) {
  TargetOptions &To = reinterpret_cast<TargetMachine *>(Machine)->Options;
  To.UseInitArray = true;
  To.FunctionSections = From->FunctionSections;
  To.DataSections = From->DataSections;
  To.UniqueSectionNames = From->UniqueSectionNames;
  To.EmitAddrsig = From->AddressSignificance;
  To.EmulatedTLS = From->EmulatedTLS;
  To.EmitStackSizeSection = From->StackSizeSection;
  To.AllowFPOpFusion = From->FuseFloatOperations ? FPOpFusion::Fast : FPOpFusion::Standard;
  To.MCOptions.AsmVerbose = true;
  To.MCOptions.MCUseDwarfDirectory =
      From->DwarfDirectory ? MCTargetOptions::EnableDwarfDirectory : MCTargetOptions::DisableDwarfDirectory;
  To.MCOptions.CompressDebugSections = static_cast<DebugCompressionType>(From->CompressDebugSections);
  To.MCOptions.SplitDwarfFile = From->SplitDwarfFile;
}

void fatlink_set_large_data_threshold(LLVMTargetMachineRef Machine, uint64_t Bytes) {
  reinterpret_cast<TargetMachine *>(Machine)->setLargeDataThreshold(Bytes);
}

void fatlink_set_boolean_option(const char *Name, bool Value) {
  static_cast<cl::opt<bool> *>(cl::getRegisteredOptions()[Name])->setValue(Value);
}

// Returns malloc'ed text, or null if this is not bitcode.
char *fatlink_bitcode_producer(const char *Start, size_t Length) {
  auto Producer = expectedToOptional(getBitcodeProducerString(MemoryBufferRef(StringRef(Start, Length), "")));
  return Producer ? strdup(Producer->c_str()) : nullptr;
}

// Returns true on failure. Dwarf may be null.
bool fatlink_generate_code(LLVMTargetMachineRef Ref, LLVMModuleRef M, bool Assembly, LLVMMemoryBufferRef *Code,
                           LLVMMemoryBufferRef *Dwarf) {
  auto *Machine = reinterpret_cast<TargetMachine *>(Ref);
  const TargetOptions &Options = Machine->Options;
  SmallVector<char, 0> CodeBytes, DwarfBytes;
  {
    raw_svector_ostream CodeStream(CodeBytes), DwarfStream(DwarfBytes);
    legacy::PassManager Passes;
    Passes.add(new TargetLibraryInfoWrapperPass(Machine->getTargetTriple()));
    Passes.add(new RuntimeLibraryInfoWrapper(Machine->getTargetTriple(), Options.ExceptionModel, Options.FloatABIType,
                                             Options.EABIVersion));
    auto Type = Assembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
    if (Machine->addPassesToEmitFile(Passes, CodeStream, Dwarf ? &DwarfStream : nullptr, Type))
      return true;
    Passes.run(*unwrap(M));
  }
  *Code = toBuffer(CodeBytes);
  if (Dwarf)
    *Dwarf = toBuffer(DwarfBytes);
  return false;
}

LLVMMemoryBufferRef fatlink_write_bitcode_with_summary(LLVMModuleRef M) {
  ProfileSummaryInfo Profile(*unwrap(M));
  ModuleSummaryIndex Index = buildModuleSummaryIndex(*unwrap(M), nullptr, &Profile);
  SmallVector<char, 0> Bytes;
  raw_svector_ostream Stream(Bytes);
  WriteBitcodeToFile(*unwrap(M), Stream, false, &Index, true);
  return toBuffer(Bytes);
}

size_t fatlink_count_modules(const char *Start, size_t Length) {
  auto Modules = expectedToOptional(getBitcodeModuleList(MemoryBufferRef(StringRef(Start, Length), "fatlink")));
  return Modules ? Modules->size() : 0;
}

LLVMModuleRef fatlink_parse_module(LLVMContextRef Context, const char *Start, size_t Length, size_t Index) {
  auto Modules = cantFail(getBitcodeModuleList(MemoryBufferRef(StringRef(Start, Length), "fatlink")));
  auto Parsed = expectedToOptional(Modules[Index].parseModule(*unwrap(Context)));
  return Parsed ? wrap(Parsed->release()) : nullptr;
}

LLVMMemoryBufferRef fatlink_write_bitcode_with_use_lists(LLVMModuleRef M) {
  SmallVector<char, 0> Bytes;
  raw_svector_ostream Stream(Bytes);
  WriteBitcodeToFile(*unwrap(M), Stream, true);
  return toBuffer(Bytes);
}

void fatlink_set_position_independent(LLVMModuleRef M) { unwrap(M)->setPICLevel(PICLevel::BigPIC); }

Linker *fatlink_linker_create(LLVMModuleRef Into) { return new Linker(*unwrap(Into)); }
void fatlink_linker_dispose(Linker *L) { delete L; }
bool fatlink_linker_add(Linker *L, LLVMModuleRef M) { return L->linkInModule(std::unique_ptr<Module>(unwrap(M))); }

void fatlink_delete_body(LLVMValueRef F) { unwrap<Function>(F)->deleteBody(); }
void fatlink_erase_global(LLVMValueRef G) { unwrap<GlobalValue>(G)->eraseFromParent(); }

// Unlike deleteBody, this keeps the function's linkage and metadata.
void fatlink_erase_blocks(LLVMValueRef Ref) {
  Function *F = unwrap<Function>(Ref);
  for (BasicBlock &Block : *F)
    Block.dropAllReferences();
  F->erase(F->begin(), F->end());
}

void fatlink_replace_initializer(LLVMValueRef G, LLVMValueRef C) {
  unwrap<GlobalVariable>(G)->replaceInitializer(unwrap<Constant>(C));
}

void fatlink_strip_debug_info(LLVMValueRef F) { stripDebugInfo(*unwrap<Function>(F)); }

void fatlink_copy_function_attributes(LLVMValueRef To, LLVMValueRef From) {
  unwrap<Function>(To)->copyAttributesFrom(unwrap<Function>(From));
}

void fatlink_copy_parameter_attributes(LLVMValueRef Call, LLVMValueRef From) {
  Function *F = unwrap<Function>(From);
  unwrap<CallBase>(Call)->setAttributes(F->getAttributes().removeFnAttributes(F->getContext()));
}

void fatlink_set_only_reads_inaccessible_memory(LLVMValueRef F) {
  unwrap<Function>(F)->setMemoryEffects(MemoryEffects::inaccessibleMemOnly(ModRefInfo::Ref));
}

LLVMValueRef fatlink_clone_function(LLVMValueRef F) {
  ValueToValueMapTy Map;
  return wrap(CloneFunction(unwrap<Function>(F), Map));
}

GlobalNumberState *fatlink_numbering_create() { return new GlobalNumberState; }
void fatlink_numbering_dispose(GlobalNumberState *Numbers) { delete Numbers; }
int fatlink_compare_functions(GlobalNumberState *Numbers, LLVMValueRef A, LLVMValueRef B) {
  return FunctionComparator(unwrap<Function>(A), unwrap<Function>(B), Numbers).compare();
}

LLVMValueRef fatlink_insert_unlikely_block(LLVMValueRef Condition, LLVMValueRef Before) {
  MDNode *Weights = MDBuilder(unwrap(Condition)->getContext()).createUnlikelyBranchWeights();
  return wrap(SplitBlockAndInsertIfThen(unwrap(Condition), unwrap<Instruction>(Before)->getIterator(), false, Weights));
}

bool fatlink_allows_contraction(LLVMValueRef I) {
  return isa<FPMathOperator>(unwrap(I)) && unwrap<Instruction>(I)->hasAllowContract();
}

bool fatlink_may_have_side_effects(LLVMValueRef I) { return unwrap<Instruction>(I)->mayHaveSideEffects(); }
bool fatlink_may_read_memory(LLVMValueRef I) { return unwrap<Instruction>(I)->mayReadFromMemory(); }

void fatlink_move_to_builder(LLVMBuilderRef B, LLVMValueRef I) {
  unwrap<Instruction>(I)->moveBefore(*unwrap(B)->GetInsertBlock(), unwrap(B)->GetInsertPoint());
}

void fatlink_expand_constant_users(LLVMValueRef C) { convertUsersOfConstantsToInstructions({unwrap<Constant>(C)}); }
void fatlink_remove_dead_constant_users(LLVMValueRef C) { unwrap<Constant>(C)->removeDeadConstantUsers(); }

LLVMValueRef fatlink_strip_constant_offsets(LLVMModuleRef M, LLVMValueRef Pointer, int64_t *Offset) {
  const DataLayout &Layout = unwrap(M)->getDataLayout();
  APInt Sum(Layout.getIndexTypeSizeInBits(unwrap(Pointer)->getType()), 0);
  Value *Base = unwrap(Pointer)->stripAndAccumulateConstantOffsets(Layout, Sum, true);
  *Offset = Sum.getSExtValue();
  return wrap(Base);
}

LLVMValueRef fatlink_strip_pointer_casts(LLVMValueRef V) { return wrap(unwrap(V)->stripPointerCasts()); }

LLVMValueRef fatlink_load_from_constant(LLVMModuleRef M, LLVMValueRef C, LLVMTypeRef Type, uint64_t Offset) {
  return wrap(
      ConstantFoldLoadFromConst(unwrap<Constant>(C), unwrap(Type), APInt(64, Offset), unwrap(M)->getDataLayout()));
}

bool fatlink_is_dso_local(LLVMValueRef G) { return unwrap<GlobalValue>(G)->isDSOLocal(); }
void fatlink_set_dso_local(LLVMValueRef G, bool Local) { unwrap<GlobalValue>(G)->setDSOLocal(Local); }
void fatlink_set_large(LLVMValueRef G) { unwrap<GlobalVariable>(G)->setCodeModel(CodeModel::Large); }

void fatlink_exempt_from_sanitizers(LLVMValueRef G) { unwrap<GlobalVariable>(G)->setNoSanitizeMetadata(); }

void fatlink_add_debug_variable(LLVMValueRef G, LLVMMetadataRef Variable, const uint64_t *Operations, size_t Count) {
  LLVMContext &Context = unwrap(G)->getContext();
  unwrap<GlobalVariable>(G)->addDebugInfo(DIGlobalVariableExpression::get(
      Context, unwrap<DIGlobalVariable>(Variable), DIExpression::get(Context, ArrayRef(Operations, Count))));
}

// Returns true on failure.
bool fatlink_materialize(LLVMModuleRef M) { return errorToBool(unwrap(M)->materializeAll()); }
bool fatlink_is_interposable(LLVMValueRef G) { return unwrap<GlobalValue>(G)->isInterposable(); }
unsigned fatlink_instruction_count(LLVMValueRef F) { return unwrap<Function>(F)->getInstructionCount(); }
bool fatlink_has_address_taken(LLVMBasicBlockRef B) { return unwrap(B)->hasAddressTaken(); }

bool fatlink_function_has_address_taken(LLVMValueRef F) { return unwrap<Function>(F)->hasAddressTaken(); }

bool fatlink_has_metadata(LLVMValueRef G) { return unwrap<GlobalObject>(G)->hasMetadata(); }

const char *fatlink_comdat_name(LLVMComdatRef C, size_t *Length) {
  *Length = unwrap(C)->getName().size();
  return unwrap(C)->getName().data();
}

void fatlink_copy_symbol_attributes(LLVMValueRef ToRef, LLVMValueRef FromRef) {
  GlobalValue *To = unwrap<GlobalValue>(ToRef), *From = unwrap<GlobalValue>(FromRef);
  To->setVisibility(From->getVisibility());
  To->setUnnamedAddr(From->getUnnamedAddr());
  To->setThreadLocalMode(From->getThreadLocalMode());
}

LLVMValueRef fatlink_associated(LLVMValueRef G) {
  MDNode *Node = unwrap<GlobalObject>(G)->getMetadata(LLVMContext::MD_associated);
  return Node ? wrap(MetadataAsValue::get(Node->getContext(), Node)) : nullptr;
}

// The declaration that goes with a function's debug information; null if it has none.
LLVMMetadataRef fatlink_debug_declaration(LLVMValueRef F) {
  DISubprogram *S = unwrap<Function>(F)->getSubprogram();
  if (!S || S->getDeclaration())
    return wrap(S ? S->getDeclaration() : nullptr);
  return wrap(DISubprogram::get(S->getContext(), S->getScope(), S->getName(), S->getLinkageName(), S->getFile(),
                                S->getLine(), S->getType(), 0, nullptr, 0, 0,
                                S->getFlags() & ~DINode::FlagAllCallsDescribed,
                                S->getSPFlags() & ~DISubprogram::SPFlagDefinition, nullptr));
}

// The next two return malloc'ed text, or null if the name is not mangled.
char *fatlink_demangle(const char *Name, size_t Length) { return itaniumDemangle(std::string_view(Name, Length)); }

char *fatlink_function_base_name(const char *Name) {
  ItaniumPartialDemangler Demangler;
  return Demangler.partialDemangle(Name) ? nullptr : Demangler.getFunctionBaseName(nullptr, nullptr);
}
}
