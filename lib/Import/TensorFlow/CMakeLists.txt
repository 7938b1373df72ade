add_subdirectory(Proto)

add_spool_library(SpoolImportTensorFlow
  Model.cpp
  ModelFile.cpp

  LINK SpoolDialect SpoolSupport SpoolTensorFlowProto)
target_include_directories(obj.SpoolImportTensorFlow PRIVATE .)
add_dependencies(obj.SpoolImportTensorFlow SpoolTensorFlowProtoHeaders)
