# The tests need NumPy, which Debian installs for its own Python.
find_program(SPOOL_PYTHON python3 HINTS /usr/bin REQUIRED)
find_program(SPOOL_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
if(NOT SPOOL_FUZZ)
  add_subdirectory(Emulator)
endif()
add_subdirectory(Fuzz)
add_subdirectory(Generated)
add_subdirectory(Unit)

# LIT_FILTER may leave one of the two targets with no test.
set(lit ${SPOOL_LIT} --succinct --verbose --no-progress-bar --allow-empty-runs)
add_custom_target(check-spool
  COMMAND ${lit} --filter-out " Integration/" ${CMAKE_CURRENT_BINARY_DIR}
  COMMENT "Running the tests outside test/Integration"
  USES_TERMINAL VERBATIM)
add_custom_target(check-spool-integration
  COMMAND ${lit} ${CMAKE_CURRENT_BINARY_DIR}/Integration
  COMMENT "Running the tests in test/Integration"
  USES_TERMINAL VERBATIM)

# Both first build what a plain build does, so that no test runs a stale tool.
function(build_before_tests folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(excluded ${target} EXCLUDE_FROM_ALL)
    if(NOT excluded)
      add_dependencies(check-spool ${target})
      add_dependencies(check-spool-integration ${target})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    build_before_tests(${child})
  endforeach()
endfunction()
build_before_tests(${PROJECT_SOURCE_DIR})
