add_spool_library(SpoolConversion
  CopiesToLinalg.cpp
  ExpandMath.cpp
  InlineMath.cpp
  LowerCalls.cpp
  LowerVectors.cpp
  SpoolToLinalg.cpp
  SpoolToRuntime.cpp
  ToLLVM/ControlFlow.cpp
  ToLLVM/RuntimeCalls.cpp
  ToLLVM/RuntimePatterns.cpp
  ToLLVM/SlotPattern.cpp
  ToLLVM/SpoolToLLVM.cpp
  LINK SpoolTransforms)
