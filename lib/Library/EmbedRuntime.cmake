# Lists the runtime's archive and sources for Embedded.cpp, which holds a copy.

function(spool_embed_runtime source)
  set(runtime ${PROJECT_SOURCE_DIR}/lib/Runtime)
  # In the order of the archive's members.
  get_target_property(sources obj.SpoolRuntime SOURCES)
  get_target_property(more obj.SpoolEigenRoutines SOURCES)
  list(APPEND sources ${more})
  list(TRANSFORM sources PREPEND ${runtime}/)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS
    ${runtime}/*.h ${PROJECT_SOURCE_DIR}/include/spool/Runtime/*)
  set(files ${sources} ${headers} ${PROJECT_SOURCE_DIR}/include/spool-c/Library.h)
  # A machine that cross-compiles the runtime may lack these.
  foreach(name cl cl_ext cl_platform cl_version)
    list(APPEND files ${SPOOL_OPENCL_HEADERS}/CL/${name}.h)
  endforeach()
  file(GLOB_RECURSE eigen RELATIVE ${SPOOL_EIGEN_HEADERS}
    ${SPOOL_EIGEN_HEADERS}/Eigen/* ${SPOOL_EIGEN_HEADERS}/unsupported/Eigen/*)
  set(modules Cholesky Core Eigenvalues FFT Geometry Householder Jacobi LU
    MatrixFunctions QR SVD SpecialFunctions misc plugins)
  list(JOIN modules | modules)
  list(FILTER eigen INCLUDE REGEX "Eigen/(src/)?(${modules})(/|$)")
  list(FILTER eigen EXCLUDE REGEX "lapack|LAPACK|BLAS|/(AltiVec|MSA|SYCL|ZVector)/")
  list(TRANSFORM eigen PREPEND ${SPOOL_EIGEN_HEADERS}/)
  list(APPEND files ${eigen})

  set(entries)
  foreach(file IN LISTS files)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${file})
    string(REGEX REPLACE ".*/CL/" include/CL/ path ${path})
    if(file IN_LIST eigen)
      string(REPLACE ${SPOOL_EIGEN_HEADERS} include path ${file})
    endif()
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
