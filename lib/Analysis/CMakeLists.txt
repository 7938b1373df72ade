add_spool_library(SpoolAnalysis
  Aliasing.cpp
  BufferUses.cpp
  Cost.cpp
  IndependentRows.cpp
  Loops.cpp
  Matmul.cpp
  Reductions.cpp
  Slots.cpp
  Storage.cpp
  LINK SpoolDialect SpoolRuntimeDialect)
