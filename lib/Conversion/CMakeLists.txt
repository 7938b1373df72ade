add_spool_library(SpoolConversion
  AssignDestinations.cpp
  Bufferize.cpp
  BufferUses.cpp
  CountReferences.cpp
  IndependentRows.cpp
  MergeKernels.cpp
  PlanBuffers.cpp
  PollCancellation.cpp
  SpoolToLinalg.cpp
  SpoolToRuntime.cpp
  ToLLVM/ControlFlow.cpp
  ToLLVM/RuntimeCalls.cpp
  ToLLVM/RuntimePatterns.cpp
  ToLLVM/SlotPattern.cpp
  ToLLVM/SpoolToLLVM.cpp
  UseSlotsInPlace.cpp
  LINK SpoolDialect SpoolRuntimeDialect SpoolTransforms)
