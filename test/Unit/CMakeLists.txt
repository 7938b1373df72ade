find_package(GTest REQUIRED)

# lit runs every program here whose name ends in -tests.
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(spool-runtime-tests
  Runtime/ContainerTest.cpp
  Runtime/RunnerTest.cpp
  Runtime/SparseTest.cpp
  Runtime/ThreadTest.cpp)
target_link_libraries(spool-runtime-tests PRIVATE SpoolRuntime GTest::gtest_main)

foreach(group array array_grad list programs saved_model sparse)
  set(archive ${PROJECT_SOURCE_DIR}/test/Cases/${group}.tar.xz)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${archive})
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
add_compile_definitions(
  SPOOL_CASES="${CMAKE_CURRENT_BINARY_DIR}"
  SPOOL_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/Compiler/Inputs"
  SPOOL_EMULATED_CUDA="${PROJECT_BINARY_DIR}/emulated-cuda/libcuda.so.1")

add_spool_tool(spool-compiler-tests
  Compiler/CompilerTest.cpp
  Compiler/ConcurrencyTest.cpp
  Compiler/DeviceTest.cpp
  Compiler/ExtendingTest.cpp
  Compiler/LibraryTest.cpp
  Compiler/LimitsTest.cpp
  Compiler/OutputFilesTest.cpp
  Compiler/ProgressTest.cpp
  Compiler/SignaturesTest.cpp
  ${PROJECT_SOURCE_DIR}/examples/extending/PlainTarget.cpp
  ${PROJECT_SOURCE_DIR}/examples/extending/PolynomialSource.cpp
  LINK SpoolCompiler GTest::gtest_main)
add_dependencies(spool-compiler-tests spool-emulated-cuda)

# This one is slow, so it goes with the tools and Integration/endurance.test runs
# it.
add_spool_tool(spool-endurance-tests
  Endurance/Allocations.cpp
  Endurance/FailedAllocationTest.cpp
  Endurance/LongLifeTest.cpp
  LINK SpoolCompiler GTest::gtest_main)
add_dependencies(spool-endurance-tests spool-emulated-cuda)
set_target_properties(spool-endurance-tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set_source_files_properties(Endurance/Allocations.cpp PROPERTIES
  COMPILE_OPTIONS -fexceptions SKIP_PRECOMPILE_HEADERS ON)

# ThreadSanitizer needs only the code that a call runs. These objects take the
# place of their namesakes in the libraries.
if(SPOOL_SANITIZE)
  get_target_property(runtime obj.SpoolRuntime SOURCES)
  list(TRANSFORM runtime PREPEND ${PROJECT_SOURCE_DIR}/lib/Runtime/)
  add_executable(spool-race-tests ${runtime}
    ${PROJECT_SOURCE_DIR}/lib/Compiler/SourceModel.cpp
    Compiler/ConcurrencyTest.cpp
    Runtime/ThreadTest.cpp)
  set_target_properties(spool-race-tests PROPERTIES SPOOL_OWN_RUNTIME ON)
  target_compile_definitions(spool-race-tests PRIVATE SPOOL_SANITIZE_THREADS)
  target_compile_options(spool-race-tests PRIVATE -fsanitize=thread -gline-tables-only)
  target_link_options(spool-race-tests PRIVATE -fsanitize=thread)
  target_link_libraries(spool-race-tests PRIVATE
    SpoolCompiler SpoolUpstream GTest::gtest_main)
endif()
