# Puts the notices of what the module contains in the wheel's metadata.

# SPOOL_LICENSE_<name> overrides `default`, which is where Debian has the file.
function(spool_install_license name default)
  set(SPOOL_LICENSE_${name} ${default} CACHE FILEPATH "The notice of ${name}")
  if(NOT EXISTS ${SPOOL_LICENSE_${name}})
    message(WARNING "The wheel will lack the notice of ${name}. Before you "
      "distribute it, set SPOOL_LICENSE_${name} to that file and build again.")
    return()
  endif()
  file(REAL_PATH ${SPOOL_LICENSE_${name}} notice)
  install(FILES ${notice} RENAME ${name}.txt
    DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third-party COMPONENT Python)
endfunction()

set(docs /usr/share/doc)
spool_install_license(LLVM ${docs}/llvm-${LLVM_VERSION_MAJOR}-dev/copyright)
spool_install_license(MLIR ${docs}/libmlir-${LLVM_VERSION_MAJOR}-dev/copyright)
spool_install_license(protobuf ${docs}/libprotobuf-dev/copyright)
spool_install_license(LevelDB ${docs}/libleveldb-dev/copyright)
spool_install_license(Eigen ${docs}/libeigen3-dev/copyright)
spool_install_license(OpenCL-Headers ${docs}/opencl-c-headers/copyright)
spool_install_license(Snappy ${docs}/libsnappy-dev/copyright)
spool_install_license(zlib ${docs}/zlib1g-dev/copyright)
spool_install_license(Zstandard ${docs}/libzstd-dev/copyright)
spool_install_license(libstdcxx ${docs}/libstdc++6/copyright)
# Debian's notices refer to these texts instead of quoting them.
spool_install_license(Apache-2.0 /usr/share/common-licenses/Apache-2.0)
spool_install_license(GPL-3 /usr/share/common-licenses/GPL-3)

spool_install_license(nanobind
  ${NB_DIR}-${nanobind_VERSION}.dist-info/licenses/LICENSE)
# nanobind bundles this hash table, whose notice is only in its headers.
spool_install_license(robin-map ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h)
