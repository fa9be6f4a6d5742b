#pragma once
#include "Support.h"
#include "flang/Frontend/CompilerInstance.h"
#include "flang/Frontend/FrontendActions.h"

namespace fatlink {

/// flang's front end, from the source to HLFIR in `mlirModule`.
///
/// It stands in for flang's own steps, because those offer no place to add device intrinsics, or to mend the HLFIR
/// before it is verified.
class Frontend : public Fortran::frontend::CodeGenAction {
protected:
  explicit Frontend(const Job &job) : CodeGenAction(Fortran::frontend::BackendActionTy::Backend_EmitLL), job(job) {}
  const Job &job;

private:
  bool beginSourceFileAction() override;
  bool analyse();
  void lower();
  LogicalResult lowerOpenMP();
};

} // namespace fatlink
