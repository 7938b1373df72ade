//===- KernelBuilder.h - Build a kernel and its launch ----------*- C++ -*-===//
//
// A kernel is written by copying the host's ops. What they use from outside
// becomes an argument, and every view becomes an offset and strides in flat
// memory, so that a buffer can be moved on chip without retyping its views.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_KERNELBUILDER_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_KERNELBUILDER_H

#include "Index.h"

#include "spool/Runtime/DeviceABI.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"

namespace spool::device {

using mlir::ArrayRef;
using mlir::function_ref;
using mlir::Operation;
using mlir::OpOperand;
using mlir::SmallVector;
using mlir::Type;
using mlir::Value;
using mlir::ValueRange;

/// The threads of a kernel that is not a loop, where the device has as many.
constexpr int64_t kGridThreads = 256;
constexpr int64_t kWarpThreads = 32;
constexpr int64_t kMaxElementBytes = 16;

/// Whether a kernel can have a copy of `op`, leaving aside what is in it.
bool canCopyToKernel(Operation *op);
/// Whether `op` makes a view that a kernel can follow.
bool isSimpleView(Operation *op);

/// A scalar as 64-bit words of type `index`, and back. `words` loses those
/// used.
void appendWords(mlir::OpBuilder &builder, Value scalar,
                 SmallVector<Value> &words);
Value takeScalar(mlir::OpBuilder &builder, Type type, ArrayRef<Value> &words);

/// The steps of a loop, or the entries of a dimension, that are one group's:
/// `count` from `first` on, and as many again after each `period`.
struct Share {
  /// Where the group's `own`th is, counting `width` to a period.
  Index locate(Index own) const {
    return first + (period ? own / width * period + own % width : own);
  }
  int64_t countOwn(int64_t all) const {
    return period ? all / period * width : width;
  }

  Index first;
  Index count;
  /// At least `count`.
  int64_t width = 0;
  int64_t period = 0;
};

struct View {
  /// How far `index` moves along `dim`.
  Index getDistance(unsigned dim, Index index) const;

  /// Flat. A bool is a byte, and a complex number is two floats.
  Value memory;
  Type element;
  Index offset;
  Indices sizes;
  Indices strides;
  /// Which buffer argument this is a view of, unless it is on chip.
  std::optional<unsigned> argument;
  /// A copy on chip of the first entries along `headDim`.
  std::shared_ptr<View> head;
  unsigned headDim = 0;
  /// Along this dimension, only `width` entries of each `period` are stored.
  struct Fold {
    unsigned dim;
    int64_t period, width;
  };
  std::optional<Fold> fold;
  /// Whether all groups see this memory.
  bool isShared = false;
  /// If there are any, these hold the elements in place of `memory`: the first
  /// has one in each thread of a warp, and so on.
  SmallVector<Value, 2> registers;
};

/// The `gpu.module`, with one function for all kernels that are alike.
class KernelLibrary {
public:
  explicit KernelLibrary(mlir::ModuleOp module);
  /// Takes a function that is in no module, and gives its name. Without a
  /// `name` it gets a number.
  llvm::StringRef add(Operation *function, llvm::StringRef name = "");

private:
  mlir::Block *body;
  llvm::StringMap<llvm::StringRef> namesByText;
};

class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// The launch, and what its arguments need, will go before `anchor`.
  KernelBuilder(Operation *anchor, int64_t threads, bool hasWarps = false);

  void launch(KernelLibrary &library, Index groups);
  /// For groups that wait for each other. Gives whether they could all start.
  Value tryLaunchTogether(KernelLibrary &library, Index groups);
  /// Lets the kernel have all of a multiprocessor's registers.
  void markAsLoop();
  /// For a kernel that the runtime launches.
  void define(KernelLibrary &library, llvm::StringRef name);

  /// The kernel's version of a scalar or a buffer of the host's.
  Value get(Value scalar);
  Index getIndex(mlir::OpFoldResult index);
  Indices pass(const Indices &indices);
  View getView(Value buffer);
  /// A view of the buffer itself, whatever `setView` has said.
  View captureView(Value buffer);
  void setView(Value buffer, View view) { views[buffer] = std::move(view); }
  void map(Value host, Value device) { scalars.map(host, device); }

  /// Arguments that stand for nothing of the host's.
  Index addWord();
  View addVector(Type element);

  View allocateOnChip(Type element, ArrayRef<int64_t> shape);
  /// `thread` in a form that is not hoisted, for CUDA code that seldom runs.
  /// Its addresses then take no registers in the steps between.
  Index readThreadAgain();
  /// An element on chip for each thread, which all callers share.
  View getScratch(Type element);
  int64_t getSharedBytes() const { return sharedBytes; }

  /// A variable of each thread's own, as a buffer of rank zero.
  Value addRegister(Type type);
  /// The address of a view's memory, which the kernel is then taken to write.
  Index getAddress(const View &view);

  /// For a view of registers, the whole warp must take part. It stores one
  /// scalar to one place.
  Value load(const View &view, ArrayRef<Index> position);
  void store(Value scalar, const View &view, ArrayRef<Index> position);
  /// A vector of `count` neighbours in memory, which the caller knows to start
  /// at a multiple of their size. Not for bools or complex numbers.
  Value loadVector(const View &view, ArrayRef<Index> position, int64_t count);
  void storeVector(Value vector, const View &view, ArrayRef<Index> position);

  /// The `scalar` of the thread of this warp whose number is this one's XOR
  /// `mask`. The whole warp must take part.
  Value shuffle(Value scalar, int64_t mask);

  /// Copies `op`. `fill`, if given, copies the ops of each of its blocks.
  void copy(Operation *op, function_ref<void(mlir::Block &)> fill = nullptr);

  Value compare(mlir::arith::CmpIPredicate predicate, Index lhs, Index rhs);
  Value isLess(Index lhs, Index rhs) {
    return compare(mlir::arith::CmpIPredicate::slt, lhs, rhs);
  }
  Value isEqual(Index lhs, Index rhs) {
    return compare(mlir::arith::CmpIPredicate::eq, lhs, rhs);
  }
  Value both(Value lhs, Value rhs);
  void when(Value condition, function_ref<void()> body);
  Value when(Value condition, function_ref<Value()> body, Value otherwise);
  using Values = SmallVector<Value>;
  Values whenAll(Value condition, function_ref<Values()> body,
                 ValueRange otherwise);
  Values loop(Index begin, Index end, Index step, ValueRange initial,
              function_ref<Values(Index, ValueRange)> body);
  void loop(Index begin, Index end, Index step, function_ref<void(Index)> body);
  void barrier();

  mlir::OpBuilder host;
  /// The region op that the kernel stands for, if it is one.
  Operation *root = nullptr;
  const int64_t threads;
  /// Whether threads can exchange registers, with `shuffle`.
  const bool hasWarps;
  Index thread;
  Index group;

private:
  struct Argument {
    abi::KernelArgument kind;
    Value hostValue;
  };

  Value addArgument(Type type);
  View viewBytes(Value bytes, Value offset, Type element);
  View viewOnChip(int64_t offset, Type element);
  View follow(Operation *viewOp);
  bool isFollowed(Value buffer);
  Value locate(const View &view, ArrayRef<Index> position, int64_t part);
  Value exchange(Value scalar, Index lanes, bool isMask);
  void markWritten(const View &view);
  Operation *finish();
  Values buildLaunch(KernelLibrary &library, Index groups);

  Operation *function;
  /// What is built from arguments goes before this.
  Operation *prologueEnd;
  SmallVector<Argument> arguments;
  mlir::IRMapping scalars;
  llvm::DenseMap<Value, View> views;
  llvm::DenseMap<Value, View> captured;
  Value shared;
  int64_t sharedBytes = 0;
  std::optional<int64_t> scratchOffset;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_KERNELBUILDER_H
