//===- LibraryImage.h - What a precompiled model holds ----------*- C++ -*-===//
//
// Internal. The compiler writes these structs as constants, and the runtime
// that it puts in the same library reads them, so they are free to change.
//
//===----------------------------------------------------------------------===//

#ifndef SPOOL_RUNTIME_HOST_LIBRARYIMAGE_H
#define SPOOL_RUNTIME_HOST_LIBRARYIMAGE_H

#include "spool-c/Library.h"
#include "spool/Runtime/Host/Instance.h"

namespace spool::abi {

/// Where a CPU reports what it can do.
enum class FeatureWord : uint8_t {
  // x86-64: a leaf of CPUID and a register, or what the system saves.
  Leaf1ECX,
  Leaf7EBX,
  Leaf7ECX,
  Leaf7EDX,
  Leaf7Sub1EAX,
  Leaf7Sub1EDX,
  ExtendedECX,
  XCR0,
  // AArch64: an entry of Linux's auxiliary vector.
  HWCap,
  HWCap2,
};

/// Instructions that the code may use, and the bit that says a CPU has them.
struct CPUFeature {
  const char *name;
  FeatureWord word;
  uint8_t bit;
};

struct LibraryImage {
  SpoolLibrary library;
  /// For each signature.
  const SignatureCode *code;
  /// For each slot. The named variables come first.
  const SpoolTensor *initialValues;
  size_t numFeatures;
  const CPUFeature *features;
};

/// The functions of a SpoolLibrary that starts a LibraryImage.
extern "C" {
int32_t spoolLibraryCreate(const SpoolLibrary *library,
                           const SpoolOptions *options, SpoolModel **model,
                           SpoolError *error);
void spoolLibraryDestroy(SpoolModel *model);
int32_t spoolLibraryCall(SpoolModel *model, const SpoolTensor *inputs,
                         size_t numInputs, SpoolTensor *outputs,
                         size_t numOutputs, SpoolError *error);
void spoolLibraryRelease(SpoolTensor *output);
void spoolLibraryReset(SpoolModel *model);
void spoolLibraryCancel(SpoolModel *model);
void spoolLibraryGetStats(SpoolModel *model, SpoolStats *stats);
void spoolLibraryStopTransfers(SpoolModel *model);
int32_t spoolLibrarySetLimits(SpoolModel *model, const SpoolLimits *limits,
                              SpoolError *error);
int32_t spoolLibraryCallSignature(SpoolModel *model, size_t signature,
                                  const SpoolTensor *inputs, size_t numInputs,
                                  SpoolTensor *outputs, size_t numOutputs,
                                  SpoolError *error);
int32_t spoolLibraryGetVariables(SpoolModel *model, const char *const *names,
                                 SpoolTensor *values, size_t count,
                                 SpoolError *error);
int32_t spoolLibrarySetVariables(SpoolModel *model, const char *const *names,
                                 const SpoolTensor *values, size_t count,
                                 SpoolError *error);
int32_t spoolLibraryCallOnDevice(SpoolModel *model, size_t signature,
                                 const SpoolTensor *inputs, size_t numInputs,
                                 SpoolTensor *outputs, size_t numOutputs,
                                 const SpoolPlacement *placement,
                                 SpoolError *error);
}

} // namespace spool::abi

#endif // SPOOL_RUNTIME_HOST_LIBRARYIMAGE_H
