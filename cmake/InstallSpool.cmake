# What `cmake --install` puts in place, and the package that describes it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The libraries of passes leave it to their user which MLIR to link.
target_link_libraries(SpoolCompiler INTERFACE $<INSTALL_INTERFACE:Spool::Upstream>)

get_property(libraries GLOBAL PROPERTY SPOOL_LIBRARIES)
foreach(library IN LISTS libraries)
  target_compile_features(${library} INTERFACE cxx_std_17)
endforeach()
list(APPEND libraries SpoolPlugin SpoolSharedRuntime SpoolUpstream)
foreach(library IN LISTS libraries)
  string(REGEX REPLACE "^Spool" "" name ${library})
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
endforeach()

set(tools spool-compile spool-lsp-server spool-opt spool-reduce spool-run
  spool-translate)
# Otherwise CMake pads the build's search path with an empty entry, which stands
# for the current folder.
set_target_properties(${tools} PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS ${libraries} ${tools} EXPORT SpoolTargets
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${PROJECT_BINARY_DIR}/include/
  TYPE INCLUDE
  FILES_MATCHING PATTERN *.def PATTERN *.h PATTERN *.h.inc PATTERN *.td
  PATTERN CMakeFiles EXCLUDE)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Spool)
install(EXPORT SpoolTargets NAMESPACE Spool:: DESTINATION ${package})
configure_package_config_file(cmake/SpoolConfig.cmake.in package/SpoolConfig.cmake
  INSTALL_DESTINATION ${package})
# No release takes away what an earlier one offered.
write_basic_package_version_file(package/SpoolConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package})
