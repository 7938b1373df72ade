add_spool_library(SpoolRuntime NO_MLIR
  Array.cpp
  Context.cpp
  Device/CUDA.cpp
  Device/Driver.cpp
  Device/Mirrors.cpp
  Device/OpenCL.cpp
  Device/OpenCLIsolation.cpp
  Device/Queue.cpp
  Device/Session.cpp
  Heap.cpp
  HostFeatures.cpp
  Joiner.cpp
  Library.cpp
  ListReads.cpp
  ListUpdates.cpp
  Rows.cpp
  Runner.cpp
  Shape.cpp
  SlotStorage.cpp
  Sparse.cpp
  Stack.cpp
  Symbols.cpp
  Tensor.cpp
  ThreadPool.cpp
  LINK Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(obj.SpoolRuntime PRIVATE
  -O3 -fno-exceptions -ffunction-sections -fdata-sections)

if(SPOOL_SANITIZE)
  target_compile_definitions(obj.SpoolRuntime PRIVATE SPOOL_SANITIZE)
  target_compile_options(obj.SpoolRuntime PRIVATE
    -fsanitize=address -fno-omit-frame-pointer -gline-tables-only)
  target_link_options(SpoolRuntime INTERFACE -fsanitize=address)
endif()
