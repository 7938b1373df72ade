# Makes the Python module take LLVM, protobuf and the rest from static archives.
# Include it before lib/. It changes no compiler flag, so that ccache can supply
# the objects of an ordinary build.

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
