add_spool_library(SpoolCompiler
  Compiler.cpp
  Executable.cpp
  FrontEnds.cpp
  Npy.cpp
  Open.cpp
  SourceModel.cpp
  Targets.cpp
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

  LINK SpoolImportMLIR SpoolImportTensorFlow SpoolTargetCPU
    SpoolTargetGPU ${CMAKE_DL_LIBS})

# A call catches std::bad_alloc.
set_source_files_properties(Compiler.cpp Library/Loader.cpp SourceModel.cpp PROPERTIES
  COMPILE_OPTIONS -fexceptions SKIP_PRECOMPILE_HEADERS ON)

include(Library/EmbedRuntime.cmake)
spool_embed_runtime(Library/Embedded.cpp)
