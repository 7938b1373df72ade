# The tests need NumPy, which Debian installs for its own Python.
find_program(SPOOL_PYTHON python3 HINTS /usr/bin REQUIRED)
find_program(SPOOL_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_subdirectory(Fuzz)
add_subdirectory(Unit)

add_custom_target(check-spool
  COMMAND ${SPOOL_LIT} --succinct --verbose --no-progress-bar ${CMAKE_CURRENT_BINARY_DIR}
  COMMENT "Running the tests"
  USES_TERMINAL)
