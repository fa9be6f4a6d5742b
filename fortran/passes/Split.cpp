// Moves the device code into a module of its own, with all that it refers to.
#include "Support.h"

namespace fatlink {
namespace {

template <class X, class Y, class Z> SmallVector<Value> readRegisters(fir::FirOpBuilder &builder, Location loc) {
  Type type = builder.getI32Type();
  return {X::create(builder, loc, type), Y::create(builder, loc, type), Z::create(builder, loc, type)};
}

/// Makes `threadIdx` and its relatives local variables. On the host there is one thread, in one block.
void definePredefinedVariable(fir::AddrOfOp use, StringRef name, bool isOnDevice) {
  using namespace NVVM;
  Location loc = use.getLoc();
  fir::FirOpBuilder builder = builderAt(use);
  Value one = builder.createIntegerConstant(loc, builder.getI32Type(), 1);
  SmallVector<Value> values(3, one);
  if (isOnDevice) {
    values = name == "threadidx"  ? readRegisters<ThreadIdXOp, ThreadIdYOp, ThreadIdZOp>(builder, loc)
             : name == "blockidx" ? readRegisters<BlockIdXOp, BlockIdYOp, BlockIdZOp>(builder, loc)
             : name == "blockdim" ? readRegisters<BlockDimXOp, BlockDimYOp, BlockDimZOp>(builder, loc)
                                  : readRegisters<GridDimXOp, GridDimYOp, GridDimZOp>(builder, loc);
    if (name.ends_with("idx"))
      for (Value &value : values)
        value = arith::AddIOp::create(builder, loc, value, one, arith::IntegerOverflowFlags::nsw);
  }
  Value variable = builder.createTemporary(loc, fir::SequenceType::get({3}, builder.getI32Type()));
  for (auto [axis, value] : llvm::enumerate(values)) {
    Value index = builder.createIntegerConstant(loc, builder.getIndexType(), axis);
    Value slot = fir::CoordinateOp::create(builder, loc, builder.getRefType(value.getType()), variable, index);
    fir::StoreOp::create(builder, loc, value, slot);
  }
  use.replaceAllUsesWith(builder.createConvert(loc, use.getType(), variable));
  use.erase();
}

/// Settles what differs between the two sides of a procedure.
void specialise(func::FuncOp function, bool isOnDevice) {
  for (auto use : collect<fir::AddrOfOp>(function)) {
    StringRef name = use.getSymbol().getLeafReference().getValue();
    if (name.consume_front("_QM__fortran_builtinsE__builtin_") &&
        llvm::is_contained({"threadidx", "blockidx", "blockdim", "griddim"}, name))
      definePredefinedVariable(use, name, isOnDevice);
  }
  for (auto call : collect<fir::CallOp>(function)) {
    if (calleeName(call) != "on_device")
      continue;
    fir::FirOpBuilder builder = builderAt(call);
    Value answer = builder.createBool(call.getLoc(), isOnDevice);
    call.getResult(0).replaceAllUsesWith(builder.createConvert(call.getLoc(), call.getResult(0).getType(), answer));
    call.erase();
  }
}

/// flang declares each variable of the modules in scope, used or not.
void removeUnusedGlobals(func::FuncOp function) {
  for (auto variable : collect<hlfir::DeclareOp>(function))
    if (variable->use_empty() && isa_and_nonnull<fir::AddrOfOp>(baseOf(variable.getMemref()).getDefiningOp()))
      variable.erase();
  for (auto use : collect<fir::AddrOfOp>(function))
    if (use->use_empty())
      use.erase();
}

/// The host's copy of a kernel is only a name to launch it by.
void emptyOut(func::FuncOp function) {
  function.getBody().dropAllReferences();
  function.getBody().getBlocks().clear();
  // flang would add code to unpack some arguments.
  if (isKernel(function)) {
    function.setType(FunctionType::get(function.getContext(), {}, {}));
    function.removeArgAttrsAttr();
  }
  OpBuilder builder = OpBuilder::atBlockEnd(function.addEntryBlock());
  if (function.getNumResults() == 0)
    func::ReturnOp::create(builder, function.getLoc());
  else
    fir::UnreachableOp::create(builder, function.getLoc());
}

bool isDeviceVariable(fir::GlobalOp global) {
  return global.getDataAttr().value_or(cuf::DataAttribute::Pinned) != cuf::DataAttribute::Pinned;
}

/// A variable's address and declaration have the line that declares it.
Operation *firstUse(Operation *op) {
  while (isa<fir::AddrOfOp, hlfir::DeclareOp>(op) && !op->use_empty())
    op = *op->user_begin();
  return op;
}

class Splitter {
public:
  Splitter(ModuleOp unit, ModuleOp device, DeviceSymbols &symbols)
      : hostTable(unit), deviceTable(device), symbols(symbols) {}

  /// Copies a procedure or a variable, and all that it refers to.
  LogicalResult add(Operation *original) {
    if (deviceTable.lookup(SymbolTable::getSymbolName(original)))
      return success();
    Operation *copy = original->clone();
    deviceTable.insert(copy);
    if (auto global = dyn_cast<fir::GlobalOp>(copy))
      describe(global);
    if (auto function = dyn_cast<func::FuncOp>(copy); function && failed(prepare(function)))
      return failure();
    for (Operation *user : collect<Operation *>(copy))
      if (isa<fir::CallOp, fir::AddrOfOp>(user) && failed(addTargetOf(user, copy)))
        return failure();
    return success();
  }

private:
  SymbolTable hostTable, deviceTable;
  DeviceSymbols &symbols;

  void describe(fir::GlobalOp global) {
    std::string name = global.getSymName().str();
    std::optional<cuf::DataAttribute> kind = global.getDataAttr();
    symbols.spaces[name] = kind == cuf::DataAttribute::Constant ? Space::Constant
                           : kind == cuf::DataAttribute::Shared ? Space::Shared
                                                                : Space::Global;
    if (isDeviceVariable(global) && kind != cuf::DataAttribute::Shared && global.isInitialized()) {
      symbols.variables.insert(name);
      // The descriptor of a managed allocatable is ordinary device memory.
      bool isManaged = kind == cuf::DataAttribute::Managed || kind == cuf::DataAttribute::Unified;
      if (isManaged && !isa<fir::BaseBoxType>(global.getType()))
        symbols.managed.insert(name);
    }
    global.removeDataAttrAttr();
  }

  LogicalResult prepare(func::FuncOp function) {
    if (function.isDeclaration()) {
      // The procedures of the device intrinsics' modules are the libraries' to supply.
      StringRef name = function.getName();
      if (runsOnDevice(function) && !name.starts_with("__") && !name.starts_with("_QM__") &&
          !name.starts_with("_QMcudadevice") && !name.starts_with("_QMcooperative_groups"))
        function->setAttr(userProcedureAttr, UnitAttr::get(function.getContext()));
      return success();
    }
    removeUnusedGlobals(function);
    specialise(function, /*isOnDevice=*/true);
    for (Operation *op : collect<Operation *>(function))
      if (isa<fir::DispatchOp, fir::SelectTypeOp>(op))
        return op->emitError("polymorphism in device code is not supported");
    return success();
  }

  LogicalResult addTargetOf(Operation *user, Operation *owner) {
    auto call = dyn_cast<fir::CallOp>(user);
    SymbolRefAttr name = call ? call.getCalleeAttr() : cast<fir::AddrOfOp>(user).getSymbol();
    if (!name)
      return success();
    Operation *target = hostTable.lookup(name.getLeafReference());
    if (auto global = dyn_cast<fir::GlobalOp>(target); global && !mayBeOnDevice(global, owner))
      return firstUse(user)->emitError() << "'" << sourceName(global.getSymName())
                                         << "' is a variable of the host, which device code cannot reach";
    return add(target);
  }

  /// Constants may be on both sides, and a device procedure's saved variables are the device's.
  bool mayBeOnDevice(fir::GlobalOp global, Operation *owner) {
    if (isDeviceVariable(global) || global.getConstant())
      return true;
    auto [kind, name] = fir::NameUniquer::deconstruct(global.getSymName());
    return !name.procs.empty() && name.procs.back() == sourceName(SymbolTable::getSymbolName(owner));
  }
};

} // namespace

OwningOpRef<ModuleOp> splitOffDevice(ModuleOp unit, DeviceSymbols &symbols) {
  OwningOpRef<ModuleOp> device = ModuleOp::create(unit.getLoc());
  (*device)->setAttrs(unit->getAttrDictionary());
  // The host names a saved variable to the runtime, so the device code has to export it.
  for (auto global : unit.getOps<fir::GlobalOp>())
    if (isDeviceVariable(global) && global.getLinkName() == "internal")
      global.removeLinkNameAttr();

  // They tell flang which types it can copy without its runtime.
  for (auto type : unit.getOps<fir::TypeInfoOp>())
    device->push_back(type->cloneWithoutRegions());
  Splitter splitter(unit, *device, symbols);
  for (Operation &op : unit.getOps()) {
    auto global = dyn_cast<fir::GlobalOp>(op);
    auto function = dyn_cast<func::FuncOp>(op);
    bool isRoot = global ? isDeviceVariable(global) && global.isInitialized()
                         : function && runsOnDevice(function) && !function.isDeclaration();
    if (isRoot && failed(splitter.add(&op)))
      return nullptr;
  }

  for (auto function : unit.getOps<func::FuncOp>()) {
    if (procedureKind(function) == cuf::ProcAttribute::HostDevice)
      specialise(function, /*isOnDevice=*/false);
    else if (runsOnDevice(function) && !function.isDeclaration())
      emptyOut(function); // a type's bindings may still name a device procedure
  }
  return device;
}

} // namespace fatlink
