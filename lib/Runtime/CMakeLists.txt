find_path(SPOOL_OPENCL_HEADERS CL/cl_ext.h REQUIRED)
find_path(SPOOL_EIGEN_HEADERS Eigen/Core PATH_SUFFIXES eigen3 REQUIRED)

add_spool_library(SpoolRuntime NO_MLIR
  Containers/Array.cpp
  Containers/Joiner.cpp
  Containers/ListReads.cpp
  Containers/ListUpdates.cpp
  Containers/Rows.cpp
  Containers/SlotStorage.cpp
  Containers/Sparse.cpp
  Containers/Stack.cpp
  Core/CPUCount.cpp
  Core/CallDepth.cpp
  Core/Context.cpp
  Core/Heap.cpp
  Core/Journal.cpp
  Core/Shape.cpp
  Core/StringTable.cpp
  Core/Summary.cpp
  Core/Tensor.cpp
  Core/ThreadPool.cpp
  Core/Watchdog.cpp
  Device/CUDA.cpp
  Device/Driver.cpp
  Device/Keeper.cpp
  Device/KeptBlock.cpp
  Device/Mirrors.cpp
  Device/OpenCL.cpp
  Device/OpenCLVendors.cpp
  Device/PendingRows.cpp
  Device/Queue.cpp
  Device/Session.cpp
  Device/Transfers.cpp
  Host/CallerTensors.cpp
  Host/HostFeatures.cpp
  Host/Instance.cpp
  Host/Library.cpp
  Host/Runner.cpp
  Host/Symbols.cpp
  Routines/Batches.cpp
  Routines/Callback.cpp
  Routines/Candidates.cpp
  Routines/Fingerprint.cpp
  Routines/Integrals.cpp
  Routines/Print.cpp
  Routines/RandomCrop.cpp
  Routines/Routine.cpp
  Routines/Samplers.cpp
  Routines/Strings.cpp
  Routines/Text.cpp
  Routines/Tridiagonal.cpp
  Routines/TruncatedNormal.cpp
  LINK Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(obj.SpoolRuntime SYSTEM PRIVATE ${SPOOL_OPENCL_HEADERS})
# Exceptions are on only so that the runtime can catch std::bad_alloc.
target_compile_options(obj.SpoolRuntime PRIVATE
  -O3 -ffunction-sections -fdata-sections)

# These take long to compile, and far longer with a sanitizer. Without one, all
# builds share their objects through ccache.
add_library(obj.SpoolEigenRoutines OBJECT
  Routines/Eigenvalues.cpp
  Routines/FFT.cpp
  Routines/LU.cpp
  Routines/MatrixFunctions.cpp
  Routines/QR.cpp
  Routines/SVD.cpp
  Routines/SpecialFunctions.cpp)
target_include_directories(obj.SpoolEigenRoutines SYSTEM PRIVATE ${SPOOL_EIGEN_HEADERS})
target_compile_options(obj.SpoolEigenRoutines PRIVATE
  -O2 -ffunction-sections -fdata-sections -fvisibility=hidden)
target_sources(SpoolRuntime PRIVATE $<TARGET_OBJECTS:obj.SpoolEigenRoutines>)

if(SPOOL_SANITIZE)
  target_compile_definitions(obj.SpoolRuntime PRIVATE SPOOL_SANITIZE)
  # The check of a function's type reads a prefix that generated code lacks.
  target_compile_options(obj.SpoolRuntime PRIVATE
    -fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all
    -fno-omit-frame-pointer -gline-tables-only)
  # AddressSanitizer's library has the other's reports too. A program that brings
  # a runtime with another sanitizer sets the property.
  target_link_options(SpoolRuntime INTERFACE
    $<$<NOT:$<BOOL:$<TARGET_PROPERTY:SPOOL_OWN_RUNTIME>>>:-fsanitize=address>)
endif()
