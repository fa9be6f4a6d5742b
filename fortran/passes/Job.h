// What the command asks of the passes. src/lowering.rs has the same declarations.
#pragma once
#include "llvm-c/Types.h"

struct Job {
  const char *const *flangArguments;     // ends with null
  const char *flangModules, *ownModules; // folders
  bool managed;

  // The results go to these, with `output` as the first argument.
  void *output;
  void (*addVariable)(void *, const char *symbol, unsigned addressSpace, bool isRegistered, bool isManaged);
  void (*addLibraryCall)(void *, const char *symbol, const char *sourceName, const char *place);
  void (*setModules)(void *, LLVMModuleRef host, LLVMModuleRef device);
};

/// Returns false after printing an error.
extern "C" bool cuf_to_ir_run(const Job *job);

/// Whether LLVM can compile for an architecture. Its C interface cannot tell.
extern "C" bool cuf_to_ir_knows_gpu(const char *arch);
