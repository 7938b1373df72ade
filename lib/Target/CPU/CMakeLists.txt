add_spool_library(SpoolTargetCPU
  CPUTarget.cpp
  GenerateKernels.cpp
  LiftWindows.cpp
  Machine.cpp
  PackMatmuls.cpp
  SkipEmptyKernels.cpp
  SplitReductions.cpp
  TileChains.cpp
  WidenSums.cpp
  Kernel/Blocking.cpp
  Kernel/BodyEmitter.cpp
  Kernel/ByteProducts.cpp
  Kernel/Kernel.cpp
  Kernel/LoopEmitter.cpp
  Kernel/Schedule.cpp
  LINK SpoolTargetCommon)
