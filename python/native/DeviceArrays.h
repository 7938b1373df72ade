//===- DeviceArrays.h - CUDA tensors, to and from DLPack --------*- C++ -*-===//

#ifndef SPOOL_PYTHON_DEVICEARRAYS_H
#define SPOOL_PYTHON_DEVICEARRAYS_H

#include <nanobind/nanobind.h>

#include "spool/Compiler/TensorData.h"

namespace spool::python {

/// What a `spool.DeviceTensor` holds.
struct DeviceArray {
  /// Its data is an address on the device.
  TensorData tensor;
  unsigned device;
};

void bindDeviceArrays(nanobind::module_ &module);

} // namespace spool::python

#endif // SPOOL_PYTHON_DEVICEARRAYS_H
