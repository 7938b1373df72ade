//===- Targets.h - The list of targets --------------------------*- C++ -*-===//

#ifndef SPOOL_LIB_COMPILER_TARGETS_H
#define SPOOL_LIB_COMPILER_TARGETS_H

#include "spool/Target/Common/Target.h"

namespace spool {

/// The one that `request.target` names.
TargetOrError createTarget(const TargetRequest &request);

} // namespace spool

#endif // SPOOL_LIB_COMPILER_TARGETS_H
