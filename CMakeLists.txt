cmake_minimum_required(VERSION 3.20)
project(Spool VERSION 0.1.0 LANGUAGES C CXX)

option(SPOOL_INCLUDE_TESTS "Build the tests" ON)
option(SPOOL_SANITIZE
  "Use AddressSanitizer in the runtime and in generated code" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Spool needs MLIR 22, but found ${LLVM_PACKAGE_VERSION}")
endif()
find_package(Threads REQUIRED)

list(APPEND CMAKE_MODULE_PATH
  ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR} ${PROJECT_SOURCE_DIR}/cmake)
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include(AddSpool)
if(SKBUILD)
  include(LinkStatically)
endif()

add_subdirectory(include/spool)
add_subdirectory(lib)
add_subdirectory(tools)
# The wheel has install rules of its own.
if(SKBUILD)
  add_subdirectory(python)
else()
  include(InstallSpool)
endif()
if(SPOOL_INCLUDE_TESTS)
  add_subdirectory(test)
endif()
