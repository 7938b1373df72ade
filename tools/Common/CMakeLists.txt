add_library(SpoolToolFlags STATIC Flags.cpp)
spool_use_mlir(SpoolToolFlags)
target_compile_definitions(SpoolToolFlags PRIVATE
  SPOOL_VERSION="${PROJECT_VERSION}")
target_link_libraries(SpoolToolFlags PUBLIC SpoolCompiler)
