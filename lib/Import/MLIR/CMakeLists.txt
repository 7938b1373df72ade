add_spool_library(SpoolImportMLIR MLIRSource.cpp
  LINK SpoolImportSource)
