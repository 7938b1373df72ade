add_spool_library(SpoolSupport
  Error.cpp
  InputFiles.cpp
  MLIRText.cpp
  OutputFiles.cpp
  Progress.cpp
  TensorSpec.cpp
  Tool.cpp
  LINK SpoolDialect)
# A call catches std::bad_alloc, which must not leak its error's message.
set_source_files_properties(Error.cpp PROPERTIES
  COMPILE_OPTIONS -fexceptions SKIP_PRECOMPILE_HEADERS ON)
