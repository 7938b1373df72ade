add_spool_library(SpoolDifferentiation
  Activity.cpp
  Backward.cpp
  Checkpoints.cpp
  Derivation.cpp
  Differentiate.cpp
  Prepare.cpp
  Tapes.cpp
  Rules/Arrays.cpp
  Rules/ControlFlow.cpp
  Rules/Kernels.cpp
  Rules/Lists.cpp
  Rules/Matrices.cpp
  Rules/Routines.cpp
  Rules/Scalars.cpp
  Rules/Scatter.cpp
  Rules/Sweep.cpp
  Rules/Tensors.cpp
  LINK SpoolImportBuild SpoolTransforms)
target_include_directories(obj.SpoolDifferentiation PRIVATE .)
