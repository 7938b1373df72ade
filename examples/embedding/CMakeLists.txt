cmake_minimum_required(VERSION 3.20)
project(Embedding LANGUAGES C CXX)

find_package(Spool REQUIRED COMPONENTS Compiler)

add_executable(lower lower.cpp)
target_link_libraries(lower PRIVATE Spool::Embed Spool::Upstream)

add_executable(lower-from-c lower.c)
target_link_libraries(lower-from-c PRIVATE Spool::CAPI MLIRCAPIRegisterEverything)

add_executable(call call.cpp)
target_link_libraries(call PRIVATE Spool::Compiler)
