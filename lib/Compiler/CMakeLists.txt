add_spool_library(SpoolCompiler
  Binding.cpp
  Compiler.cpp
  EntryFunction.cpp
  Executable.cpp
  MLIRSource.cpp
  Npy.cpp
  SourceModel.cpp
  Targets.cpp
  TensorData.cpp
  TensorFlowSource.cpp
  Library/Archive.cpp
  Library/CPUFeatures.cpp
  Library/Embedded.cpp
  Library/Header.cpp
  Library/Image.cpp
  Library/LibraryFile.cpp
  Library/Loader.cpp
  Library/Signatures.cpp
  Library/Toolchain.cpp
  Library/Writer.cpp

  LINK SpoolImportTensorFlow SpoolRuntime SpoolSupport SpoolTargetCPU
    SpoolTargetGPU ${CMAKE_DL_LIBS})

# A call catches std::bad_alloc.
set_source_files_properties(Compiler.cpp Library/Loader.cpp SourceModel.cpp PROPERTIES
  COMPILE_OPTIONS -fexceptions SKIP_PRECOMPILE_HEADERS ON)

include(Library/EmbedRuntime.cmake)
spool_embed_runtime(Library/Embedded.cpp)
