# This links no MLIR: it must use the copy in the program that loads it.
add_library(SpoolPlugin MODULE Plugin.cpp)
target_compile_options(SpoolPlugin PRIVATE -fno-exceptions)
target_compile_definitions(SpoolPlugin PRIVATE SPOOL_VERSION="${PROJECT_VERSION}")
target_link_libraries(SpoolPlugin PRIVATE SpoolEmbed)
set_target_properties(SpoolPlugin PROPERTIES PREFIX "")
