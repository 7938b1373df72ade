//===- Scheduler.h - Import the steps of a frame in order -------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SCHEDULER_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SCHEDULER_H

#include "Importer.h"

namespace spool::tf {

/// Imports the steps of each slice in order.
class SchedulingImporter : public Importer {
public:
  using Importer::Importer;
  Tensors importSlice(const Slice &slice, Tensors arguments,
                      CallPath path) override;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SCHEDULER_H
