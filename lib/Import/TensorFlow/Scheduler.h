//===- Scheduler.h - Import the steps of a frame in order -------*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_SCHEDULER_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_SCHEDULER_H

#include "Importer.h"

namespace spool::tf {

/// The frame's results, unless the emitter has halted.
Tensors importFrame(Importer &importer, CallPath path, const Frame &frame,
                    Tensors arguments);

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_SCHEDULER_H
