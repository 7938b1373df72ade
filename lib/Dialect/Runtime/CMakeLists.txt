add_spool_library(SpoolRuntimeDialect
  CallOp.cpp
  RuntimeDialect.cpp)
