# Makes the Python module take LLVM, protobuf and the rest from static archives.
# Include it before lib/.

# Debian's libprotobuf.a is not position-independent, so it is built again. The
# shared library would bind to any other protobuf that a process makes global.
if(EXISTS /etc/debian_version)
  set(default_source ${PROJECT_BINARY_DIR}/protobuf-source)
endif()
set(SPOOL_PROTOBUF_SOURCE "${default_source}" CACHE PATH
  "The source of the installed protobuf, or empty to link its archive")
if(SPOOL_PROTOBUF_SOURCE)
  if(NOT EXISTS ${SPOOL_PROTOBUF_SOURCE})
    execute_process(RESULT_VARIABLE failed COMMAND
      ${PROJECT_SOURCE_DIR}/utils/fetch-protobuf.sh ${SPOOL_PROTOBUF_SOURCE})
    if(failed)
      message(FATAL_ERROR "apt could not fetch the source of the installed "
        "protobuf. Set SPOOL_PROTOBUF_SOURCE to a folder that holds it.")
    endif()
  endif()
  foreach(part BUILD_PROTOC_BINARIES BUILD_TESTS INSTALL WITH_ZLIB)
    set(protobuf_${part} OFF CACHE BOOL "")
  endforeach()
  # This defines protobuf::libprotobuf, which find_package then leaves alone.
  add_subdirectory(${SPOOL_PROTOBUF_SOURCE} protobuf EXCLUDE_FROM_ALL)
  target_compile_options(libprotobuf PRIVATE -w)
  # The installed headers are the same, and as the system's give no warnings.
  set_target_properties(libprotobuf PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endif()
set(Protobuf_USE_STATIC_LIBS ON)

foreach(name leveldb snappy z zstd)
  find_library(SPOOL_ARCHIVE_${name} lib${name}.a REQUIRED)
endforeach()
find_package(leveldb REQUIRED CONFIG)
set_target_properties(leveldb::leveldb PROPERTIES
  IMPORTED_CONFIGURATIONS ""
  IMPORTED_LOCATION ${SPOOL_ARCHIVE_leveldb}
  INTERFACE_LINK_LIBRARIES ${SPOOL_ARCHIVE_snappy})

# The imported targets would bring in the shared LLVM, so these are plain files.
# lld finds its way among them in any order.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)

# The other back ends would add half as much again to the module. Without their
# archives, LLVM's InitializeAll functions call a function that does nothing.
set(unused_targets ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused_targets AArch64 NVPTX SPIRV X86)
foreach(target IN LISTS unused_targets)
  list(FILTER archives EXCLUDE REGEX
    "/libLLVM${target}(AsmParser|CodeGen|Desc|Disassembler|Info)\\.a$")
  foreach(part AsmParser AsmPrinter Disassembler Target TargetInfo TargetMC)
    target_link_options(SpoolUpstream INTERFACE
      LINKER:--defsym=LLVMInitialize${target}${part}=spoolSkipBackEnd)
  endforeach()
endforeach()

set_target_properties(SpoolUpstream PROPERTIES INTERFACE_LINK_LIBRARIES
  "${archives};${SPOOL_ARCHIVE_z};${SPOOL_ARCHIVE_zstd};${CMAKE_DL_LIBS}")
target_link_options(SpoolUpstream INTERFACE -fuse-ld=lld -static-libstdc++)
