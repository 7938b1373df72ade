add_spool_library(SpoolTargetCPU
  Backend.cpp
  Dialects.cpp
  Executable.cpp
  ExpandMath.cpp
  GenerateKernels.cpp
  InlineMath.cpp
  Kernel/BodyEmitter.cpp
  Kernel/Kernel.cpp
  Kernel/LoopEmitter.cpp
  Kernel/Schedule.cpp
  Machine.cpp
  Object.cpp
  PackMatmuls.cpp
  Pipeline.cpp
  SplitReductions.cpp
  WidenSums.cpp
  LINK SpoolConversion SpoolRuntime SpoolSupport SpoolTransforms)
