add_spool_library(SpoolImportBuild
  Container.cpp
  Emitter.cpp
  Index.cpp
  Kernels.cpp
  NodeBuilder.cpp
  Outline.cpp
  Regions.cpp
  Routines.cpp
  Scalar.cpp
  StringLifetimes.cpp
  Strings.cpp
  Summaries.cpp
  Tensor.cpp
  Views.cpp
  LINK SpoolSupport)
