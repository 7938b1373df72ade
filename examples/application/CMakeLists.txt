# A C program with two models linked in. Building it needs spool-compile, and
# running it needs nothing of Spool.
cmake_minimum_required(VERSION 3.20)
project(Application LANGUAGES C CXX)

find_program(SPOOL_COMPILE spool-compile REQUIRED)
add_executable(application main.c)
target_include_directories(application PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# The runtime is C++, so the C++ compiler links.
set_target_properties(application PROPERTIES LINKER_LANGUAGE CXX)

# add_model(<name> <model> <flags of spool-compile>...)
function(add_model name model)
  set(library ${CMAKE_CURRENT_BINARY_DIR}/lib${name}.a)
  add_custom_command(OUTPUT ${library} ${name}.h
    COMMAND ${SPOOL_COMPILE} ${model} -o ${library} ${ARGN}
    DEPENDS ${model} VERBATIM)
  target_sources(application PRIVATE ${name}.h)
  target_link_libraries(application PRIVATE ${library})
endfunction()

add_model(decay ${PROJECT_SOURCE_DIR}/../decay/graph.pb --output=path --output=slope)
add_model(period ${PROJECT_SOURCE_DIR}/../period/graph.pb --output=periods)

find_package(Threads REQUIRED)
target_link_libraries(application PRIVATE Threads::Threads)
