//===- CPUCount.h - How many CPUs the process may use -----------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_CORE_CPUCOUNT_H
#define SPOOL_LIB_RUNTIME_CORE_CPUCOUNT_H

namespace spool::runtime {

/// The CPUs' worth of time that the process's control groups allow, rounded up,
/// or zero if they set no quota. `root` is put before each path.
unsigned readCPUQuota(const char *root = "");

/// The CPUs in this thread's affinity mask.
unsigned countAllowedCPUs();

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_CORE_CPUCOUNT_H
