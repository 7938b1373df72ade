add_spool_library(SpoolLibrary
  Archive.cpp
  CPUFeatures.cpp
  Embedded.cpp
  Header.cpp
  Image.cpp
  LibraryFile.cpp
  RuntimeParts.cpp
  Signatures.cpp
  Toolchain.cpp
  WeightsObjects.cpp
  Writer.cpp
  LINK SpoolImportSource SpoolTargetCommon ${CMAKE_DL_LIBS})

include(EmbedRuntime.cmake)
spool_embed_runtime(Embedded.cpp)
