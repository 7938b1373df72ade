find_package(leveldb REQUIRED CONFIG)
include_directories(. ${PROJECT_SOURCE_DIR}/lib/Import/TensorFlow)

# The readers alone, so that the compiler's passes need not be instrumented.
add_library(SpoolFuzzHarness STATIC Harness.cpp
  ${PROJECT_SOURCE_DIR}/lib/Compiler/Npy.cpp)
spool_use_mlir(SpoolFuzzHarness)
target_link_libraries(SpoolFuzzHarness PUBLIC SpoolImportMLIR SpoolImportONNX
  SpoolImportTensorFlow)

# What the mutators cover must not count as progress.
add_library(SpoolFuzzMutators STATIC
  Mutators/Checkpoint.cpp
  Mutators/Graph.cpp
  Mutators/IR.cpp
  Mutators/Message.cpp
  Mutators/ONNX.cpp)
spool_use_mlir(SpoolFuzzMutators)
target_link_libraries(SpoolFuzzMutators PUBLIC SpoolFuzzHarness leveldb::leveldb)
target_compile_options(SpoolFuzzMutators PRIVATE
  -fno-sanitize-coverage=inline-8bit-counters,indirect-calls,trace-cmp,pc-table,stack-depth)

add_library(SpoolFuzzReplay STATIC EXCLUDE_FROM_ALL Replay.cpp)

foreach(name Checkpoint Graph IR Npy ONNX)
  string(TOLOWER spool-fuzz-${name} tool)
  add_spool_tool(${tool} ${name}Fuzzer.cpp LINK SpoolFuzzMutators)
  target_link_libraries(obj.${tool} PRIVATE SpoolFuzzMutators)
  if(SPOOL_FUZZ)
    target_link_options(${tool} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${tool} PRIVATE SpoolFuzzReplay)
  endif()
endforeach()
