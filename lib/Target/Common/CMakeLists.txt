add_spool_library(SpoolTargetCommon
  Backend.cpp
  CodeCache.cpp
  Dialects.cpp
  JIT.cpp
  Object.cpp
  Session.cpp
  Target.cpp
  LINK SpoolBufferTransforms SpoolConversion SpoolRuntime SpoolSupport)
