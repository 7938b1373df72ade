add_spool_library(SpoolCompiler
  Binding.cpp
  Compiler.cpp
  EntryFunction.cpp
  MLIRModel.cpp
  Npy.cpp
  Session.cpp
  TensorData.cpp

  Library/Archive.cpp
  Library/CPUFeatures.cpp
  Library/Embedded.cpp
  Library/Header.cpp
  Library/Image.cpp
  Library/Loader.cpp
  Library/Toolchain.cpp
  Library/Writer.cpp

  LINK SpoolImportTensorFlow SpoolRuntime SpoolSupport SpoolTargetCPU
    SpoolTargetGPU ${CMAKE_DL_LIBS})

include(Library/EmbedRuntime.cmake)
spool_embed_runtime(Library/Embedded.cpp)
