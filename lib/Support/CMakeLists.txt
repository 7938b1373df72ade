add_spool_library(SpoolSupport
  Error.cpp
  OutputFiles.cpp
  ParseType.cpp
  TensorSpec.cpp
  Tool.cpp
  LINK SpoolDialect)
