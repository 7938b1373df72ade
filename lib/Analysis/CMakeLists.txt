add_spool_library(SpoolAnalysis
  Aliasing.cpp
  BufferUses.cpp
  Cost.cpp
  IndependentRows.cpp
  Indices.cpp
  Layouts.cpp
  Loops.cpp
  Matmul.cpp
  Reductions.cpp
  Storage.cpp
  LINK SpoolDialect SpoolRuntimeDialect)
