find_package(GTest REQUIRED)

add_executable(spool-runtime-tests
  Runtime/ContainerTest.cpp
  Runtime/RunnerTest.cpp
  Runtime/SparseTest.cpp
  Runtime/ThreadTest.cpp)
target_link_libraries(spool-runtime-tests PRIVATE SpoolRuntime GTest::gtest_main)
