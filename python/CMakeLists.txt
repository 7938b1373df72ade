find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module NumPy
  OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_native STABLE_ABI NB_DOMAIN spool NB_SUPPRESS_WARNINGS
  native/Arrays.cpp
  native/Common.cpp
  native/Interrupt.cpp
  native/Models.cpp
  native/Module.cpp
  native/StaticArchives.cpp
  native/TensorFlow/API.cpp
  native/TensorFlow/Call.cpp
  native/TensorFlow/Kernels.cpp
  native/TensorFlow/Trace.cpp)
add_dependencies(_native SpoolGenerated)
target_compile_definitions(_native PRIVATE SPOOL_VERSION="${PROJECT_VERSION}")
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})

# The commands live in the module too, so that the wheel holds LLVM once.
foreach(command compile opt run)
  set(archive SpoolCommand-${command})
  add_library(${archive} STATIC $<TARGET_OBJECTS:obj.spool-${command}>)
  add_custom_command(TARGET ${archive} POST_BUILD COMMAND ${CMAKE_OBJCOPY}
    --redefine-sym main=spool_${command}_main $<TARGET_FILE:${archive}>)
  target_link_libraries(_native PRIVATE ${archive})
endforeach()
target_link_libraries(_native PRIVATE
  SpoolToolFlags SpoolCompiler SpoolEmbed SpoolUpstream)

# TensorFlow, JAX and PyTorch bring other versions of the same libraries.
target_link_options(_native PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map
  LINKER:--gc-sections,--strip-all,--as-needed,-z,pack-relative-relocs)

# native/StaticArchives.cpp and native/ThreadLocals.cpp say why these are needed.
add_library(SpoolThreadLocals SHARED native/ThreadLocals.cpp)
target_link_options(SpoolThreadLocals PRIVATE LINKER:--as-needed)
target_link_libraries(_native PRIVATE SpoolThreadLocals)
set_target_properties(_native PROPERTIES
  INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
foreach(symbol stderr __once_proxy _ZSt11__once_call _ZSt15__once_callable
    _ZN6google8protobuf8internal15ThreadSafeArena13thread_cache_E)
  target_link_options(_native PRIVATE LINKER:--wrap=${symbol})
endforeach()

install(TARGETS _native SpoolThreadLocals
  LIBRARY DESTINATION spool COMPONENT Python)
include(Licenses.cmake)
