//===- Arguments.cpp - Bound a kernel's arguments in advance --------------===//

#include "Arguments.h"

#include "spool/Analysis/Walks.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace spool;
using namespace spool::device;

/// A block of device memory, and an offset in it.
constexpr int64_t kBufferWords = 2;
/// OpenCL passes the memory on chip as an argument.
constexpr int64_t kOnChipWords = 1;

static int64_t countWords(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  if (!buffer)
    return isa<ComplexType>(type) ? 2 : 1;
  return kBufferWords + buffer.getNumDynamicDims() +
         llvm::count(buffer.getStridesAndOffset().first, ShapedType::kDynamic);
}

static int64_t countWords(const SetVector<Value> &passed) {
  int64_t words = 0;
  for (Value value : passed)
    if (!matchPattern(value, m_Constant()))
      words += countWords(value.getType());
  return words;
}

int64_t device::countArgumentWords(Operation *root, const RegionPlan &plan,
                                   ArrayRef<Resident> residents) {
  // The report is a buffer.
  int64_t words = kBufferWords + kOnChipWords;
  // How the rows are shared, and where a team meets.
  if (plan.rows && ShapedType::isDynamic(plan.rows->count))
    words += 3;
  if (plan.columns)
    words += kBufferWords + 1;
  SetVector<Value> passed;
  for (const Resident &resident : residents) {
    if (!resident.isTemporary && resident.depth == 0)
      passed.insert(resident.buffer);
    // The memory, its size, each group's part of it, and the bounds to check.
    if (resident.place == Resident::Place::InMemory)
      words += kBufferWords +
               (ShapedType::isDynamicShape(resident.shape)
                    ? 2 + llvm::count(resident.shape, ShapedType::kDynamic)
                    : 1);
    if (resident.isExchanged)
      words += kBufferWords + 1;
  }
  DenseSet<Value> moved(llvm::from_range, passed);
  for (Value value : getUsedValues(root)) {
    // A view of a resident is worked out from its offsets and sizes.
    SmallVector<Value> operands;
    Value source = value;
    for (; !moved.contains(source) && isSimpleView(source.getDefiningOp());
         source = source.getDefiningOp()->getOperand(0))
      llvm::append_range(operands,
                         source.getDefiningOp()->getOperands().drop_front());
    if (moved.contains(source))
      passed.insert_range(operands);
    else
      passed.insert(value);
  }
  // A loop resumes from any state, however it started, and runs so many steps.
  if (auto loop = dyn_cast<LoopLikeOpInterface>(root)) {
    words += 2;
    for (Value first : loop.getInits())
      words += countWords(first.getType());
  }
  return words + countWords(passed);
}

int64_t device::countArgumentWords(const Nest &nest) {
  // A long sum has a buffer of partial results, with one size and one stride.
  int64_t words = kOnChipWords + (nest.combiner ? kBufferWords + 2 : 0);
  SetVector<Value> passed = getUsedValues(nest.op);
  if (linalg::FillOp fill = nest.fill)
    passed.insert(fill.getInputs()[0]);
  return words + llvm::count(nest.extents, ShapedType::kDynamic) +
         countWords(passed);
}
