add_spool_library(SpoolDialect
  ArrayOps.cpp
  Builders.cpp
  ListOps.cpp
  SpoolDialect.cpp
  TensorOps.cpp
  Verification.cpp)
