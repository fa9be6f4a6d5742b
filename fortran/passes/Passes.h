// The steps from flang's HLFIR to LLVM IR. Driver.cpp runs them in this order.
#pragma once
#include "Job.h"
#include "Libraries.h"

namespace fatlink {
using namespace mlir;

/// Where a variable of the device code lives. The numbers are NVPTX's address spaces.
enum class Space { Global = 1, Shared = 3, Constant = 4 };

/// What the LLVM dialect forgets about the device code.
struct DeviceSymbols {
  llvm::StringMap<Space> spaces;
  /// The variables that the host can reach, and those of them that are managed.
  llvm::StringSet<> variables, managed;
  /// The first call of each function that a library has to supply.
  llvm::MapVector<StringAttr, Location> libraryCalls;
};

// On the whole unit.
/// Frontend.cpp calls this one, before it verifies the unit.
LogicalResult repairLowering(ModuleOp unit);
LogicalResult expandArrayReductions(ModuleOp unit);
LogicalResult repairKernelLoops(ModuleOp unit);
LogicalResult outlineKernelLoops(ModuleOp unit);
LogicalResult lowerLaunches(ModuleOp unit);
/// Leaves the host's half in `unit`, and returns the device's.
OwningOpRef<ModuleOp> splitOffDevice(ModuleOp unit, DeviceSymbols &symbols);

// On the host's half.
LogicalResult prepareAllocations(ModuleOp host);
LogicalResult lowerHostData(ModuleOp host);

// On the device's half.
LogicalResult lowerKernelParameters(ModuleOp device);
LogicalResult lowerSharedVariables(ModuleOp device, DeviceSymbols &symbols);
void avoidRuntimeCalls(ModuleOp device);
std::unique_ptr<llvm::Module> generateDeviceIR(ModuleOp device, MLIRToLLVMPassPipelineConfig config, StringRef source,
                                               DeviceSymbols &symbols, llvm::LLVMContext &context);

} // namespace fatlink
