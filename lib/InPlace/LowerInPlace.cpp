//===- LowerInPlace.cpp - Compile Spool's ops inside a host's module ------===//
//
// The CPU pipeline owns all of the module that it runs on. So this gives it a
// module of its own, and then brings the result back.
//
//===----------------------------------------------------------------------===//

#include "Outline.h"

#include "spool/Conversion/Passes.h"
#include "spool/InPlace/Passes.h"
#include "spool/Target/CPU/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/Pass/PassManager.h"

namespace spool {
#define GEN_PASS_DEF_LOWERINPLACEPASS
#include "spool/InPlace/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;
using namespace spool::embed;

static bool holdsSpoolOp(Operation *op) {
  auto check = [](Operation *inner) {
    return isSpoolOp(inner) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return op->walk(check).wasInterrupted();
}

namespace {
/// Moves all that is Spool's from `host` to `guests`, a module inside it.
class Extractor {
public:
  Extractor(ModuleOp host, ModuleOp guests);

  LogicalResult extractFrom(Operation *op);
  /// Moves what is in `guests` to the host, once it is compiled.
  LogicalResult adoptGuests(ModuleOp guests);

private:
  LogicalResult extractFrom(Block &block);
  LogicalResult extract(Stretch stretch);
  void copyFunction(func::FuncOp function);
  void copyCallees(Operation *caller);
  std::string makeName(const Twine &prefix, StringRef wrapping = "");

  SymbolTable symbols;
  SymbolTable guestSymbols;
  Ownership ownership;
  unsigned numNames = 0;
};
} // namespace

/// The shortest stretch from `first` that no container leaves.
static FailureOr<Stretch> findStretch(Operation *first) {
  Stretch stretch{first, first};
  for (Operation *op = first; op != stretch.last->getNextNode();
       op = op->getNextNode()) {
    for (OpOperand &use : op->getUses()) {
      if (!isContainer(use.get().getType()))
        continue;
      Operation *user = op->getBlock()->findAncestorOpInBlock(*use.getOwner());
      if (!user || user->hasTrait<OpTrait::IsTerminator>())
        return use.getOwner()->emitError(
            "takes a container out of its block, which only scf.for, scf.while "
            "and scf.if can do");
      if (stretch.last->isBeforeInBlock(user))
        stretch.last = user;
    }
  }
  return stretch;
}

/// A name that the host has neither as it is nor after `wrapping`.
std::string Extractor::makeName(const Twine &prefix, StringRef wrapping) {
  std::string name;
  do
    name = (prefix + Twine(numNames++)).str();
  while (symbols.lookup(name) || symbols.lookup((wrapping + name).str()));
  return name;
}

/// The pipeline inlines copies, so that the host's own functions do not change.
void Extractor::copyFunction(func::FuncOp function) {
  if (guestSymbols.lookup(function.getName()))
    return;
  func::FuncOp copy = function.clone();
  copy.setPrivate();
  guestSymbols.insert(copy);
  copyCallees(copy);
}

void Extractor::copyCallees(Operation *caller) {
  caller->walk(
      [&](func::CallOp call) { copyFunction(ownership.getCallee(call)); });
}

Extractor::Extractor(ModuleOp host, ModuleOp guests)
    : symbols(host), guestSymbols(guests), ownership(symbols) {
  // A function with Spool's ops is about to lose them.
  for (auto function : host.getOps<func::FuncOp>())
    if (holdsSpoolOp(function) && ownership.canInline(function))
      copyFunction(function);
}

LogicalResult Extractor::extract(Stretch stretch) {
  auto guest = func::FuncOp::create(
      stretch.first->getLoc(), makeName("spool.part", kEntryPointPrefix),
      FunctionType::get(stretch.first->getContext(), {}, {}));
  guestSymbols.insert(guest);
  SmallVector<Block *> left;
  if (failed(outline(stretch, guest, symbols, ownership, left)))
    return failure();
  copyCallees(guest);
  return success(llvm::all_of(
      left, [&](Block *block) { return succeeded(extractFrom(*block)); }));
}

LogicalResult Extractor::extractFrom(Block &block) {
  for (Operation *op = block.empty() ? nullptr : &block.front(); op;) {
    Operation *next = op->getNextNode();
    if (isSpoolOp(op) || (holdsSpoolOp(op) && ownership.isWhollyNative(op))) {
      if (ownership.isForeign(op) || op->hasTrait<OpTrait::IsTerminator>())
        return op->emitError("cannot take or give a container: only Spool's "
                             "ops can, and scf.for, scf.while and scf.if whose "
                             "other values are scalars or tensors");
      FailureOr<Stretch> stretch = findStretch(op);
      if (failed(stretch))
        return failure();
      next = stretch->last->getNextNode();
      if (failed(extract(*stretch)))
        return failure();
    } else if (failed(extractFrom(op))) {
      return failure();
    }
    op = next;
  }
  return success();
}

LogicalResult Extractor::extractFrom(Operation *op) {
  // A nested module has a pipeline of its own.
  if (op->hasTrait<OpTrait::SymbolTable>())
    return success();
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (failed(extractFrom(block)))
        return failure();
  return success();
}

LogicalResult Extractor::adoptGuests(ModuleOp guests) {
  DenseMap<StringAttr, StringAttr> renamed;
  for (auto symbol :
       llvm::make_early_inc_range(guests.getOps<SymbolOpInterface>())) {
    auto function = dyn_cast<LLVM::LLVMFuncOp>(*symbol);
    if (function && function.isExternal()) {
      Operation *known = symbols.lookup(function.getName());
      auto same = dyn_cast_or_null<LLVM::LLVMFuncOp>(known);
      if (known &&
          !(same && same.getFunctionType() == function.getFunctionType()))
        return known->emitError("has the name of a C function that Spool's "
                                "code calls; declare it as an llvm.func");
      if (known)
        function.erase();
      continue;
    }
    if (function) {
      function.setLinkage(LLVM::Linkage::Internal);
      function.removeComdatAttr();
    }
    if (!symbol.getName().starts_with(kEntryPointPrefix)) {
      auto name = StringAttr::get(guests.getContext(), makeName("spool."));
      renamed[symbol.getNameAttr()] = name;
      symbol.setName(name);
    }
  }
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FlatSymbolRefAttr use) {
    return FlatSymbolRefAttr::get(
        renamed.lookup_or(use.getAttr(), use.getAttr()));
  });
  replacer.recursivelyReplaceElementsIn(guests);
  guests->getBlock()->getOperations().splice(guests->getIterator(),
                                             guests.getBody()->getOperations());
  return success();
}

namespace {
struct LowerInPlace : spool::impl::LowerInPlacePassBase<LowerInPlace> {
  using Base::Base;

  OpPassManager buildPipeline() const {
    CPUPipelineOptions options;
    options.optimize = optimize.getValue();
    options.triple = triple.getValue();
    options.cpu = cpu.getValue();
    OpPassManager pipeline(ModuleOp::getOperationName());
    (void)buildCPUPipeline(pipeline, options);
    return pipeline;
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    registerPipelineDialects(registry);
    buildPipeline().getDependentDialects(registry);
  }

  LogicalResult lower(ModuleOp host, ModuleOp guests) {
    Extractor extractor(host, guests);
    // Extraction adds declarations.
    for (Operation *op :
         llvm::to_vector(llvm::make_pointer_range(*host.getBody())))
      if (failed(extractor.extractFrom(op)))
        return failure();
    if (guests.getBody()->empty())
      return success();
    OpPassManager pipeline = buildPipeline();
    if (failed(runPipeline(pipeline, guests)))
      return failure();
    return extractor.adoptGuests(guests);
  }

  void runOnOperation() override {
    ModuleOp host = getOperation();
    if (failed(inlineContainerFunctions(host)))
      return signalPassFailure();
    auto builder = OpBuilder::atBlockEnd(host.getBody());
    OwningOpRef<ModuleOp> guests = ModuleOp::create(builder, host.getLoc());
    if (failed(lower(host, *guests))) {
      // The two modules may still use each other's values.
      guests.release();
      return signalPassFailure();
    }
    convertGuardsToStd(host);
  }
};
} // namespace
