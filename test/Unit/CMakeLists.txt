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

set(saved_models ${PROJECT_SOURCE_DIR}/test/Cases/saved_model.tar.xz)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${saved_models})
file(ARCHIVE_EXTRACT INPUT ${saved_models} DESTINATION ${CMAKE_CURRENT_BINARY_DIR})

add_spool_tool(spool-compiler-tests Compiler/CompilerTest.cpp Compiler/LibraryTest.cpp
  LINK SpoolCompiler GTest::gtest_main)
target_compile_definitions(obj.spool-compiler-tests PRIVATE
  SPOOL_CASES="${CMAKE_CURRENT_BINARY_DIR}"
  SPOOL_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/Compiler/Inputs")
