find_package(leveldb REQUIRED CONFIG)
include_directories(. ${PROJECT_SOURCE_DIR}/lib/Compiler
  ${PROJECT_SOURCE_DIR}/lib/Import/TensorFlow)

# The compiler's readers alone, so that its passes need not be instrumented.
set(readers Binding.cpp EntryFunction.cpp MLIRSource.cpp Npy.cpp TensorData.cpp)
list(TRANSFORM readers PREPEND ${PROJECT_SOURCE_DIR}/lib/Compiler/)
add_library(SpoolFuzzHarness STATIC Harness.cpp ${readers})
spool_use_mlir(SpoolFuzzHarness)
target_link_libraries(SpoolFuzzHarness PUBLIC
  SpoolImportTensorFlow SpoolRuntime SpoolRuntimeDialect)

# What the mutators cover must not count as progress.
add_library(SpoolFuzzMutators STATIC
  Mutators/Checkpoint.cpp
  Mutators/Graph.cpp
  Mutators/IR.cpp
  Mutators/Message.cpp)
spool_use_mlir(SpoolFuzzMutators)
target_link_libraries(SpoolFuzzMutators PUBLIC SpoolFuzzHarness leveldb::leveldb)
target_compile_options(SpoolFuzzMutators PRIVATE
  -fno-sanitize-coverage=inline-8bit-counters,indirect-calls,trace-cmp,pc-table,stack-depth)

add_library(SpoolFuzzReplay STATIC EXCLUDE_FROM_ALL Replay.cpp)

foreach(name Checkpoint Graph IR Npy)
  string(TOLOWER spool-fuzz-${name} tool)
  add_spool_tool(${tool} ${name}Fuzzer.cpp LINK SpoolFuzzMutators)
  target_link_libraries(obj.${tool} PRIVATE SpoolFuzzMutators)
  if(SPOOL_FUZZ)
    target_link_options(${tool} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${tool} PRIVATE SpoolFuzzReplay)
  endif()
endforeach()
