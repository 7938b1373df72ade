# Sourced with $root set to the top of the checkout. Lets every build folder
# there, and other checkouts, share their objects through ccache.
export CMAKE_CXX_COMPILER_LAUNCHER=ccache
export CXXFLAGS="-Xclang -fno-pch-timestamp"
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1 CCACHE_PCH_EXTSUM=1
# Without this ccache gives up on files that use a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
