# Lists the runtime's archive and sources for Embedded.cpp, which holds a copy.

function(spool_embed_runtime source)
  set(runtime ${PROJECT_SOURCE_DIR}/lib/Runtime)
  get_target_property(sources obj.SpoolRuntime SOURCES)
  list(TRANSFORM sources PREPEND ${runtime}/)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS
    ${runtime}/*.h ${PROJECT_SOURCE_DIR}/include/spool/Runtime/*)
  set(files ${sources} ${headers} ${PROJECT_SOURCE_DIR}/include/spool-c/Library.h)
  # A machine that cross-compiles the runtime may lack these.
  foreach(name cl cl_ext cl_platform cl_version)
    list(APPEND files ${SPOOL_OPENCL_HEADERS}/CL/${name}.h)
  endforeach()

  set(entries)
  foreach(file IN LISTS files)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${file})
    string(REGEX REPLACE ".*/CL/" include/CL/ path ${path})
    string(MAKE_C_IDENTIFIER ${path} label)
    string(APPEND entries " \\\n  X(${label}, \"${path}\", \"${file}\")")
  endforeach()
  file(GENERATE OUTPUT EmbeddedFiles.inc CONTENT "\
#define SPOOL_RUNTIME_ARCHIVE \"$<TARGET_FILE:SpoolRuntime>\"
#define SPOOL_RUNTIME_SOURCES(X)${entries}
")

  # OBJECT_DEPENDS cannot name a target, so a stamp stands for the archive.
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/runtime.stamp)
  add_custom_command(OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS SpoolRuntime ${files})
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS ${stamp}
    INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}
    SKIP_PRECOMPILE_HEADERS ON)
endfunction()
