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
