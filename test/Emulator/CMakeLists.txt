# The emulator is a test tool: it is not installed, and nothing links it. Its
# folder holds all that it needs, but for Python and the C compiler.
set(folder ${PROJECT_BINARY_DIR}/emulated-cuda)

file(GLOB translator CONFIGURE_DEPENDS Translator/*.py Translator/*.h)
foreach(file IN LISTS translator ITEMS Machine/Kernel.h)
  get_filename_component(name ${file} NAME)
  configure_file(${file} ${folder}/translator/${name} COPYONLY)
endforeach()

add_library(spool-emulated-cuda MODULE
  Driver/Copies.cpp
  Driver/Devices.cpp
  Driver/Launches.cpp
  Driver/Memory.cpp
  Driver/Modules.cpp
  Driver/Process.cpp
  Driver/Streams.cpp
  Driver/Translation.cpp
  Machine/Accesses.cpp
  Machine/Grid.cpp
  Machine/Races.cpp
  Machine/Warps.cpp)
set_target_properties(spool-emulated-cuda PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${folder}
  CXX_VISIBILITY_PRESET hidden)
target_compile_options(spool-emulated-cuda PRIVATE
  -O2 -fno-exceptions -Wmissing-prototypes)
set_source_files_properties(Driver/Translation.cpp PROPERTIES COMPILE_DEFINITIONS
  "SPOOL_PYTHON=\"${SPOOL_PYTHON}\";SPOOL_CC=\"${CMAKE_C_COMPILER}\"")
# With a C++ library of its own, it is spared by tests that make `new` fail. Like
# the real driver, it keeps its state when it is closed.
target_link_options(spool-emulated-cuda PRIVATE -static-libstdc++
  LINKER:--exclude-libs,ALL LINKER:-Bsymbolic LINKER:-z,nodelete LINKER:-soname,libcuda.so.1)
target_link_libraries(spool-emulated-cuda PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
