//===- GenerateKernels.cpp - Turn linalg ops into vector loops ------------===//

#include "Kernel/Blocking.h"
#include "Kernel/Schedule.h"

#include "spool/Analysis/Aliasing.h"
#include "spool/Dialect/IR/Builders.h"
#include "spool/Dialect/Runtime/Runtime.h"
#include "spool/Dialect/Transforms/Remarks.h"
#include "spool/Target/CPU/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/Statistic.h"

namespace spool {
#define GEN_PASS_DEF_GENERATEKERNELSPASS
#include "spool/Target/CPU/Passes.h.inc"
} // namespace spool

using namespace mlir;
using namespace spool;

#define DEBUG_TYPE "spool-cpu-generate-kernels"
ALWAYS_ENABLED_STATISTIC(numVectorized, "Kernels vectorised");
ALWAYS_ENABLED_STATISTIC(numBlocked, "Products cut into blocks");
ALWAYS_ENABLED_STATISTIC(numThreaded, "Kernels given to threads");

using linalg::GenericOp;

/// `op` as a `linalg.generic`, or null if it is no kernel or cannot be one.
static GenericOp generalize(IRRewriter &rewriter, Operation *op) {
  rewriter.setInsertionPoint(op);
  Value source, target;
  if (auto copy = dyn_cast<memref::CopyOp>(op)) {
    source = copy.getSource();
    target = copy.getTarget();
  } else if (auto fill = dyn_cast<linalg::FillOp>(op)) {
    source = fill.getInputs()[0];
    target = fill.getOutputs()[0];
  } else if (auto named = dyn_cast<linalg::LinalgOp>(op);
             named && !isa<GenericOp>(op)) {
    return linalg::generalizeNamedOp(rewriter, named).value_or(nullptr);
  } else {
    return dyn_cast<GenericOp>(op);
  }
  auto type = dyn_cast<MemRefType>(target.getType());
  if (!type || getElementTypeOrSelf(source) != type.getElementType())
    return {};
  SmallVector<Value> inputs;
  if (isa<MemRefType>(source.getType()))
    inputs.push_back(source);
  buildElementwise(rewriter, op->getLoc(), inputs, target,
                   [&](OpBuilder &, ValueRange scalars) {
                     return inputs.empty() ? source : scalars[0];
                   });
  auto kernel = cast<GenericOp>(op->getPrevNode());
  rewriter.eraseOp(op);
  return kernel;
}

/// Erases the fill or copy that gives `kernel`'s output its first value, and
/// gives its source.
static Value takeInitialValue(GenericOp kernel) {
  Operation *absorbed = findAbsorbed(kernel);
  if (!absorbed)
    return {};
  Value source = absorbed->getOperand(0);
  absorbed->erase();
  return source;
}

/// Whether `kernel` is sure to be threaded, on any machine.
static bool isHeavy(GenericOp kernel) {
  constexpr double kMinPoints = 1 << 20;
  double points = 1;
  for (int64_t size : kernel.getStaticLoopRanges())
    points *= ShapedType::isDynamic(size) ? 1 : static_cast<double>(size);
  return points >= kMinPoints;
}

/// Only a sum of products may use FMA. Elsewhere rounding after each op is
/// kept, since a comparison may hang on it.
static void allowFastMath(const Kernel &kernel) {
  auto allow = [](Operation *op, arith::FastMathFlags flags) {
    op->setAttr(cast<arith::ArithFastMathInterface>(op).getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(op->getContext(), flags));
  };
  for (Operation &op : *kernel.body)
    if (isa<arith::MaximumFOp, arith::MinimumFOp>(op))
      allow(&op, arith::FastMathFlags::nsz);
  if (!isa_and_present<arith::AddFOp>(kernel.combiner))
    return;
  for (Value term : kernel.combiner->getOperands()) {
    auto product = term.getDefiningOp<arith::MulFOp>();
    if (product && product->getBlock() == kernel.body) {
      allow(product, arith::FastMathFlags::contract);
      allow(kernel.combiner, arith::FastMathFlags::contract);
    }
  }
}

namespace {
/// Holds one function for each distinct kernel, which saves LLVM's time on an
/// unrolled model.
class KernelLibrary {
public:
  explicit KernelLibrary(ModuleOp module) : symbols(module) {}

  void emitCall(OpBuilder &builder, Location loc,
                function_ref<void(OpBuilder &)> emitBody);

private:
  func::FuncOp intern(func::FuncOp function);

  SymbolTable symbols;
  DenseMap<llvm::hash_code, SmallVector<func::FuncOp, 1>> functions;
  unsigned numFunctions = 0;
};
} // namespace

func::FuncOp KernelLibrary::intern(func::FuncOp function) {
  llvm::hash_code hash = hash_value(function.getFunctionType());
  function.getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
  });
  for (func::FuncOp known : functions[hash]) {
    if (OperationEquivalence::isRegionEquivalentTo(
            &known.getBody(), &function.getBody(),
            OperationEquivalence::IgnoreLocations)) {
      function.erase();
      return known;
    }
  }
  function.setName("spool.kernel." + std::to_string(numFunctions++));
  function.setPrivate();
  symbols.insert(function);
  functions[hash].push_back(function);
  return function;
}

void KernelLibrary::emitCall(OpBuilder &builder, Location loc,
                             function_ref<void(OpBuilder &)> emitBody) {
  auto function =
      func::FuncOp::create(loc, "kernel", builder.getFunctionType({}, {}));
  Block *entry = function.addEntryBlock();
  auto inside = OpBuilder::atBlockEnd(entry);
  emitBody(inside);
  func::ReturnOp::create(inside, loc);

  // The function is in no region yet, so what is outside it is not "above".
  IRMapping passed;
  SmallVector<Value> arguments;
  function.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      Value value = use.get();
      if (function.getBody().isAncestor(value.getParentRegion()))
        continue;
      if (!passed.contains(value) && matchPattern(value, m_Constant())) {
        OpBuilder::atBlockBegin(entry).clone(*value.getDefiningOp(), passed);
      } else if (!passed.contains(value)) {
        passed.map(value, entry->addArgument(value.getType(), loc));
        arguments.push_back(value);
      }
      use.set(passed.lookup(value));
    }
  });
  function.setType(builder.getFunctionType(entry->getArgumentTypes(), {}));
  func::CallOp::create(builder, loc, intern(function), arguments);
}

namespace {
struct GenerateKernels : spool::impl::GenerateKernelsPassBase<GenerateKernels> {
  using Base::Base;

  void generate(IRRewriter &rewriter, GenericOp op, Value initial,
                const Machine &machine, KernelLibrary &library) {
    op.getBody()->walk([&](linalg::IndexOp index) {
      if (index->getBlock() != op.getBody())
        index->moveBefore(&op.getBody()->front());
    });
    rewriter.setInsertionPoint(op);
    Kernel kernel(rewriter, op);
    if (initial && isa<MemRefType>(initial.getType()))
      initial = FlatBuffer::get(rewriter, op.getLoc(), initial).memory;
    kernel.initial = initial;
    allowFastMath(kernel);
    Threads threads = Threads::Idle;
    if (op->getParentOfType<rt::ParallelOp>())
      threads = Threads::Taken;
    else if (heavySteps.contains(op->getBlock()))
      threads = Threads::Near;
    if (std::optional<Blocking> blocking = Blocking::plan(kernel, machine);
        blocking && threads != Threads::Taken && !op->hasAttr(rt::kTwinAttr)) {
      // A kernel's own function cannot call the runtime.
      if (blocking->rowUnit != 0)
        blocking->numThreads =
            rt::CallOp::create(rewriter, op.getLoc(), rewriter.getIndexType(),
                               rt::Function::CountThreads, ValueRange())
                .getResult(0);
      library.emitCall(rewriter, op.getLoc(), [&](OpBuilder &inside) {
        blocking->emit(inside, kernel, machine, [&] {
          emitKernel(inside, kernel, Schedule(kernel, machine, threads));
        });
      });
      ++numBlocked;
      explain(op.getLoc(), "pack",
              "right operand packed on each use, block by block");
      return rewriter.eraseOp(op);
    }
    Schedule schedule(kernel, machine, threads);
    // A buffer whose address goes to a function cannot live in registers.
    auto isHot = [&](Value buffer) { return usedInLoops.contains(buffer); };
    if (schedule.isTiny &&
        (kernel.loops.empty() || op->getParentOfType<LoopLikeOpInterface>() ||
         llvm::any_of(op->getOperands(), isHot)))
      emitKernel(rewriter, kernel, schedule);
    else
      library.emitCall(rewriter, op.getLoc(), [&](OpBuilder &inside) {
        emitKernel(inside, kernel, schedule);
      });

    if (schedule.vectorLoop)
      ++numVectorized;
    if (!schedule.threadedLoops.empty()) {
      ++numThreaded;
      explain(op.getLoc(), "threads", "threaded: its tiles are shared out");
    }
    rewriter.eraseOp(op);
  }

  void runOnOperation() override {
    llvm::Expected<Machine> machine = Machine::get(triple, cpu);
    if (!machine) {
      getOperation().emitError(toString(machine.takeError()));
      return signalPassFailure();
    }
    usedInLoops.clear();
    heavySteps.clear();
    IRRewriter rewriter(&getContext());
    KernelLibrary library(getOperation());
    DenseMap<Operation *, Value> initialValues;
    getOperation().walk([&](GenericOp op) {
      if (Kernel::isLinear(op))
        initialValues[op] = takeInitialValue(op);
      if (isa<LoopLikeOpInterface>(op->getParentOp()) && isHeavy(op))
        heavySteps.insert(op->getBlock());
    });
    SmallVector<Operation *> ops;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isKernel(op))
        return WalkResult::advance();
      ops.push_back(op);
      for (Value operand : op->getOperands())
        if (operand.getDefiningOp<memref::AllocaOp>() &&
            op->getParentOfType<LoopLikeOpInterface>())
          usedInLoops.insert(operand);
      return WalkResult::skip();
    });
    for (Operation *op : ops) {
      Value initial = initialValues.lookup(op);
      GenericOp kernel = generalize(rewriter, op);
      // What is left goes to upstream's plain loops.
      if (kernel && Kernel::isLinear(kernel))
        generate(rewriter, kernel, initial, *machine, library);
    }
  }

  /// The stack buffers that kernels in loops use.
  DenseSet<Value> usedInLoops;
  /// The bodies of loops that keep all threads busy.
  DenseSet<Block *> heavySteps;
};
} // namespace
