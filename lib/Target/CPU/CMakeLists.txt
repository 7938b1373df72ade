add_spool_library(SpoolTargetCPU
  Executable.cpp
  ExpandMath.cpp
  GenerateKernels.cpp
  InlineMath.cpp
  Kernel/BodyEmitter.cpp
  Kernel/Kernel.cpp
  Kernel/LoopEmitter.cpp
  Kernel/Schedule.cpp
  Machine.cpp
  PackMatmuls.cpp
  Pipeline.cpp
  SplitReductions.cpp
  WidenSums.cpp
  LINK SpoolConversion SpoolRuntime SpoolSupport SpoolTransforms)
