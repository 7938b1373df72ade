# What mlir-runner loads for the output of spool-lower-in-place.
add_library(SpoolSharedRuntime SHARED
  Coroutine.cpp $<TARGET_OBJECTS:obj.SpoolRuntime>
  $<TARGET_OBJECTS:obj.SpoolEigenRoutines>)
target_compile_options(SpoolSharedRuntime PRIVATE -O3 -fno-exceptions)
target_link_libraries(SpoolSharedRuntime PRIVATE SpoolRuntime)
# Its threads may outlive a dlclose.
target_link_options(SpoolSharedRuntime PRIVATE LINKER:-z,nodelete)
set_target_properties(SpoolSharedRuntime PROPERTIES OUTPUT_NAME spool_runtime)
