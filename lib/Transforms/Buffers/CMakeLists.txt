add_spool_library(SpoolBufferTransforms
  AssignDestinations.cpp
  Bufferize.cpp
  CarryWindows.cpp
  CountReferences.cpp
  CutChains.cpp
  JournalWrites.cpp
  MergeKernels.cpp
  PlanBuffers.cpp
  PollCancellation.cpp
  ThreadRows.cpp
  TimeNodes.cpp
  UseSlotsInPlace.cpp
  Versions.cpp
  LINK SpoolTransforms)
