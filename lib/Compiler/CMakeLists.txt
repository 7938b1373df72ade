add_spool_library(SpoolCompiler
  Compiler.cpp
  EntryFunction.cpp
  MLIRModel.cpp
  Npy.cpp
  TensorData.cpp
  LINK SpoolImportTensorFlow SpoolRuntime SpoolSupport SpoolTargetCPU)
