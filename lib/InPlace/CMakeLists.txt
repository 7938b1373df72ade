add_spool_library(SpoolInPlace
  Channel.cpp
  LowerInPlace.cpp
  Outline.cpp
  Ownership.cpp
  LINK SpoolTargetCPU)
