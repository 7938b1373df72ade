add_spool_library(SpoolCompiler
  Compiler.cpp
  Executable.cpp
  FrontEnds.cpp
  GradientNames.cpp
  GradientProgram.cpp
  LibraryModel.cpp
  Npy.cpp
  Open.cpp
  Profile.cpp
  SourceModel.cpp
  Targets.cpp
  WriteLibrary.cpp

  LINK SpoolImportMLIR SpoolImportONNX SpoolImportTensorFlow SpoolLibrary
    SpoolTargetCPU SpoolTargetGPU)

# A call catches std::bad_alloc.
set_source_files_properties(Compiler.cpp LibraryModel.cpp Profile.cpp
  SourceModel.cpp PROPERTIES COMPILE_OPTIONS -fexceptions SKIP_PRECOMPILE_HEADERS ON)
