add_spool_library(SpoolTargetCommon
  Backend.cpp
  Dialects.cpp
  JIT.cpp
  Object.cpp
  Session.cpp
  Target.cpp
  LINK SpoolBufferTransforms SpoolConversion SpoolRuntime SpoolSupport)
