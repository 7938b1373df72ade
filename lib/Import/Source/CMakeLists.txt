add_spool_library(SpoolImportSource
  Binding.cpp
  EntryFunction.cpp
  TensorData.cpp
  LINK SpoolRuntime SpoolRuntimeDialect SpoolSupport)
