// What the command asks of the passes. src/lowering.rs has the same layout.
#pragma once
#include <cstddef>

struct Job {
  const char *const *flangArguments;     // ends with null
  const char *const *archs;              // ends with null
  const char *flangModules, *ownModules; // folders
  const char *libdevice;                 // empty if there is none
  const char *deviceLibrary;
  size_t deviceLibrarySize;
  bool bitcode, managed, constructor;
  void *outputs;
  void (*addOutput)(void *outputs, const char *start, size_t size);
};

/// Adds the host's IR, then that for each architecture. Returns false after printing an error.
extern "C" bool cuf_to_ir_run(Job *job);
