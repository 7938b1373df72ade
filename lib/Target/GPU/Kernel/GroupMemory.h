//===- GroupMemory.h - A group's copies of a loop's buffers -----*- C++ -*-===//

#ifndef SPOOL_LIB_TARGET_GPU_KERNEL_GROUPMEMORY_H
#define SPOOL_LIB_TARGET_GPU_KERNEL_GROUPMEMORY_H

#include "Residents.h"

namespace spool::device {

/// Builds the code that gives a group its residents, and keeps them in step
/// with the device's memory and with the rest of its team.
class GroupMemory {
public:
  GroupMemory(KernelBuilder &kernel, Operation *root, const RegionPlan &plan,
              const GPUMachine &machine);

  /// Has `body` build what a team does with one set of rows. It ends by calling
  /// `writeBack`.
  void forEachSetOfRows(function_ref<void()> body);
  void writeBack();

  Share getRows() const { return rows; }
  Share getColumns(Cut cut) const;
  /// Null unless `buffer` is a resident itself.
  const Resident *find(Value buffer) const;

  /// Call these where the loop has the op.
  void allocate(mlir::memref::AllocOp temporary);
  void fetchAhead(mlir::memref::SubViewOp slice);

  /// A barrier for all the threads of a team, after which each sees what the
  /// others wrote before it.
  void meet();
  /// Gives each member the others' columns of `bases`. It begins with all of
  /// the group's writes done, and needs a barrier after it.
  void exchange(ArrayRef<Value> bases);

  /// A buffer that the host keeps until the launch is over.
  Value allocateOnHost(Type element, Index count);

  RegionPlan::Teams teams;
  /// This group's.
  Index team, member;
  SmallVector<Value> hostBuffers;

private:
  View reserve(const Resident &resident);
  View layOut(View memory, const Resident &resident, Indices sizes);
  View layOut(const Resident &resident);
  void visitElement(
      const Resident &resident, bool ownColumns, Index number,
      function_ref<void(Value exists, ArrayRef<Index> position)> visit);
  void copy(const Resident &resident, bool ownColumns, const View &from,
            const View &to);
  Index countElements(const Resident &resident, bool ownColumns) const;

  KernelBuilder &kernel;
  const RegionPlan &plan;
  llvm::MapVector<Value, Resident> residents;
  Index allRows;
  Share rows;
  /// Each resident's memory, and for an exchange two copies for each team.
  llvm::DenseMap<Value, View> memories, mailboxes;
  /// How many members have come to each team's meetings, and how many of those
  /// this thread has been to.
  View arrivals;
  Value meetings;
};

} // namespace spool::device

#endif // SPOOL_LIB_TARGET_GPU_KERNEL_GROUPMEMORY_H
