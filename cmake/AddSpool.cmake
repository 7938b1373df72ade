# How Spool's libraries, tools and generated files are declared.

include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
add_compile_options(-Wall -Wextra -Wno-unused-parameter
  "$<$<NOT:$<BOOL:${LLVM_ENABLE_RTTI}>>:-fno-rtti>")

# Compiling a model spends its time inside MLIR and LLVM, so without a build
# type Spool's own passes favour build time and keep their assertions.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
endif()

# The two checks that are left out need all libraries to be instrumented.
if(SPOOL_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined
    -fno-sanitize=function,vptr -fno-sanitize-recover=all
    -fno-omit-frame-pointer -gline-tables-only)
  add_link_options(-fsanitize=address,undefined)
endif()

# What a program links to get MLIR and LLVM. Spool's libraries do not link it
# themselves, so that a plugin can take MLIR from the program that loads it.
add_library(SpoolUpstream INTERFACE)
if(TARGET MLIR AND TARGET LLVM)
  target_link_libraries(SpoolUpstream INTERFACE MLIR LLVM)
else()
  get_property(upstream GLOBAL PROPERTY MLIR_ALL_LIBS)
  llvm_map_components_to_libnames(components
    orcjit passes AllTargetsCodeGens AllTargetsAsmParsers)
  target_link_libraries(SpoolUpstream INTERFACE ${upstream} ${components})
endif()

# The same from MLIR's separate libraries. Loading the whole shared one would be
# half of the time that it takes to run a precompiled model.
add_library(SpoolUpstreamInParts INTERFACE)
if(TARGET MLIR AND TARGET LLVM)
  target_link_libraries(SpoolUpstreamInParts INTERFACE MLIRParser MLIRBytecodeWriter
    MLIRRegisterAllDialects MLIRRegisterAllExtensions MLIRRegisterAllPasses
    MLIRToLLVMIRTranslationRegistration LLVM)
else()
  target_link_libraries(SpoolUpstreamInParts INTERFACE SpoolUpstream)
endif()

add_custom_target(SpoolGenerated)
add_custom_target(spool-doc ALL)

# spool_tablegen(<file.td> <output> <mlir-tblgen flags>...)
function(spool_tablegen source output)
  set(LLVM_TARGET_DEFINITIONS ${source})
  set(TABLEGEN_OUTPUT)
  mlir_tablegen(${output} ${ARGN})
  file(RELATIVE_PATH target ${PROJECT_BINARY_DIR}
    ${CMAKE_CURRENT_BINARY_DIR}/${output})
  string(MAKE_C_IDENTIFIER ${target} target)
  add_custom_target(${target} DEPENDS ${TABLEGEN_OUTPUT})
  if(output MATCHES "\\.md$")
    add_dependencies(spool-doc ${target})
  else()
    add_dependencies(SpoolGenerated ${target})
  endif()
endfunction()

# Generates <prefix>Dialect, <prefix>Types, <prefix>Enums and <prefix>Ops.
function(spool_add_dialect name prefix base ops)
  set(kinds decls defs)
  set(suffixes h.inc cpp.inc)
  foreach(kind suffix IN ZIP_LISTS kinds suffixes)
    spool_tablegen(${base} ${prefix}Dialect.${suffix} -gen-dialect-${kind} -dialect=${name})
    spool_tablegen(${base} ${prefix}Types.${suffix} -gen-typedef-${kind} -typedefs-dialect=${name})
    spool_tablegen(${base} ${prefix}Enums.${suffix} -gen-enum-${kind})
    spool_tablegen(${ops} ${prefix}Ops.${suffix} -gen-op-${kind})
  endforeach()
endfunction()

# Generates register<group>Passes() and the reference from Passes.td.
function(spool_add_passes group)
  spool_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name=${group})
  spool_tablegen(Passes.td passes.md -gen-pass-doc)
endfunction()

# Upstream headers take most of the time to compile a file.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(SpoolPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_compile_options(SpoolPrecompiled PRIVATE -fno-exceptions)
target_precompile_headers(SpoolPrecompiled PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Complex/IR/Complex.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/Matchers.h>
  <mlir/Pass/PassManager.h>
  <mlir/Transforms/DialectConversion.h>
  <llvm/ADT/TypeSwitch.h>)
# The precompiled header holds its own path. ccache hashes this file in its
# place, and so can share objects between build folders.
file(GENERATE
  OUTPUT ${PROJECT_BINARY_DIR}/CMakeFiles/SpoolPrecompiled.dir/cmake_pch.hxx.pch.sum
  CONTENT "${LLVM_PACKAGE_VERSION} $<TARGET_PROPERTY:SpoolPrecompiled,PRECOMPILE_HEADERS>")
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # CMake would also name the header, by a path that ccache leaves absolute.
  set(CMAKE_CXX_COMPILE_OPTIONS_USE_PCH -Xclang -include-pch -Xclang <PCH_FILE>)
endif()

function(spool_use_mlir target)
  target_compile_options(${target} PRIVATE -fno-exceptions)
  target_precompile_headers(${target} REUSE_FROM SpoolPrecompiled)
  add_dependencies(${target} SpoolGenerated)
endfunction()

# add_spool_library(<name> <sources>... [NO_MLIR] [LINK <libraries>...])
# Makes the object library obj.<name> and the archive <name>.
function(add_spool_library name)
  cmake_parse_arguments(ARG "NO_MLIR" "" "LINK" ${ARGN})
  add_library(obj.${name} OBJECT ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(obj.${name} PUBLIC ${ARG_LINK})
  if(NOT ARG_NO_MLIR)
    spool_use_mlir(obj.${name})
  endif()
  add_library(${name} STATIC $<TARGET_OBJECTS:obj.${name}>)
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  set_property(GLOBAL APPEND PROPERTY SPOOL_LIBRARIES ${name})
endfunction()

# add_spool_tool(<name> <sources>... [STARTS_FAST] [LINK <libraries>...])
function(add_spool_tool name)
  cmake_parse_arguments(ARG "STARTS_FAST" "" "LINK" ${ARGN})
  add_library(obj.${name} OBJECT ${ARG_UNPARSED_ARGUMENTS})
  spool_use_mlir(obj.${name})
  add_executable(${name})
  target_link_libraries(${name} PRIVATE obj.${name} ${ARG_LINK}
    $<IF:$<BOOL:${ARG_STARTS_FAST}>,SpoolUpstreamInParts,SpoolUpstream>)
endfunction()
