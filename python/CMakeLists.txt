find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module NumPy
  OPTIONAL_COMPONENTS ${SKBUILD_SABI_COMPONENT})
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_DOMAIN spool
  NB_SUPPRESS_WARNINGS
  native/Arrays.cpp
  native/Common.cpp
  native/DeviceArrays.cpp
  native/Interrupt.cpp
  native/Models.cpp
  native/Module.cpp
  native/StandIns.cpp
  native/TensorFlow/API.cpp
  native/TensorFlow/Call.cpp
  native/TensorFlow/Kernels.cpp
  native/TensorFlow/Session.cpp
  native/TensorFlow/Strings.cpp
  native/TensorFlow/Trace.cpp
  native/TensorFlow/VariableOps.cpp)
add_dependencies(_native SpoolGenerated)
target_compile_definitions(_native PRIVATE SPOOL_VERSION="${PROJECT_VERSION}")
target_include_directories(_native SYSTEM PRIVATE ${Python_NumPy_INCLUDE_DIRS})

# The commands live in the module too, so that the wheel holds LLVM once.
foreach(command compile opt run translate)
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
  LINKER:--gc-sections,--strip-all,--as-needed)

install(TARGETS _native LIBRARY DESTINATION spool COMPONENT Python)
include(Licenses.cmake)
