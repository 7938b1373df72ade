add_spool_library(SpoolTransforms
  CountLoops.cpp
  FuseKernels.cpp
  HoistInvariants.cpp
  HoistMatmuls.cpp
  Loops.cpp
  Matmul.cpp
  Normalize.cpp
  OrderListUpdates.cpp
  PromoteArrays.cpp
  PromoteLists.cpp
  SelectStorage.cpp
  Simplify.cpp
  Storage.cpp
  LINK SpoolDialect)
