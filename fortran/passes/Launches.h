#pragma once
#include "Support.h"

namespace fatlink {

/// Launches the kernel that was made of a loop. `plan` holds the fields of the runtime's `LoopPlan`.
void launchLoop(fir::FirOpBuilder &builder, Location loc, func::FuncOp kernel, ValueRange plan, Value stream,
                ValueRange arguments);

} // namespace fatlink
