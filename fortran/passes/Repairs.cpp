// Mends the HLFIR where flang 22 lowers CUDA Fortran wrongly. LoopRepairs.cpp does so for kernel loops.
#include "Support.h"

namespace fatlink {
namespace {

/// `stream=0` gives a reference to a default integer, which flang's own verifier rejects.
void widenStream(Operation *op, MutableOperandRange streams) {
  for (OpOperand &stream : streams) {
    if (fir::unwrapRefType(stream.get().getType()).isInteger(64))
      continue;
    fir::FirOpBuilder builder = builderAt(op);
    Value narrow = builder.loadIfRef(op->getLoc(), stream.get());
    stream.set(spill(builder, op->getLoc(), builder.createConvert(op->getLoc(), builder.getI64Type(), narrow)));
  }
}

/// flang's ATOMICCAS gives whether it has stored, and not the old value.
void returnOldValue(LLVM::AtomicCmpXchgOp exchange) {
  for (Operation *hasStored : llvm::to_vector(exchange->getUsers())) {
    for (Operation *result : llvm::to_vector(hasStored->getUsers())) {
      IRRewriter rewriter(result);
      Value old = LLVM::ExtractValueOp::create(rewriter, exchange.getLoc(), exchange, 0);
      rewriter.replaceOpWithNewOp<arith::BitcastOp>(result, result->getResult(0).getType(), old);
    }
  }
}

/// flang takes the rank in THIS_WARP from the thread's x alone. Nothing else masks that register yet.
void useLaneNumber(arith::AndIOp mask) {
  if (!mask.getLhs().getDefiningOp<NVVM::ThreadIdXOp>())
    return;
  IRRewriter rewriter(mask);
  rewriter.replaceOpWithNewOp<NVVM::LaneIdOp>(mask, mask.getType());
}

} // namespace

LogicalResult repairLowering(ModuleOp unit) {
  unit.walk([](cuf::KernelOp loop) { widenStream(loop, loop.getStreamMutable()); });
  unit.walk([](cuf::KernelLaunchOp launch) { widenStream(launch, launch.getStreamMutable()); });
  llvm::for_each(collect<LLVM::AtomicCmpXchgOp>(unit), returnOldValue);
  llvm::for_each(collect<arith::AndIOp>(unit), useLaneNumber);
  for (auto transfer : collect<cuf::DataTransferOp>(unit))
    if (isa<hlfir::ExprType>(transfer.getSrc().getType()) &&
        transfer.getTransferKind() != cuf::DataTransferKind::HostDevice)
      return transfer.emitError("a transfer from the device cannot have a vector subscript");
  return success();
}

} // namespace fatlink
