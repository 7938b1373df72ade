add_spool_library(SpoolTargetCPU
  Backend.cpp
  Dialects.cpp
  Executable.cpp
  GenerateKernels.cpp
  Machine.cpp
  Object.cpp
  PackMatmuls.cpp
  Pipeline.cpp
  SkipEmptyKernels.cpp
  SplitReductions.cpp
  WidenSums.cpp
  Kernel/BodyEmitter.cpp
  Kernel/Kernel.cpp
  Kernel/LoopEmitter.cpp
  Kernel/Schedule.cpp
  LINK SpoolConversion SpoolRuntime SpoolSupport SpoolTransforms)
