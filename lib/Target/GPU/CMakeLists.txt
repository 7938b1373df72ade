add_spool_library(SpoolTargetGPU
  AnnounceHostAccesses.cpp
  DeviceCode.cpp
  EmbedKernels.cpp
  Groups.cpp
  Kernel/KernelBuilder.cpp
  Kernel/Matmul.cpp
  Kernel/Nest.cpp
  Kernel/RegionKernel.cpp
  Kernel/RegionPlan.cpp
  Kernel/RuntimeKernels.cpp
  Machine.cpp
  OutlineKernels.cpp
  Pipeline.cpp
  Rounds.cpp
  StageContainers.cpp
  LINK SpoolConversion SpoolRuntime SpoolSupport SpoolTargetCPU)
