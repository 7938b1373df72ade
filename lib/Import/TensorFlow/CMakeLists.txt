find_package(leveldb REQUIRED CONFIG)

add_subdirectory(Proto)

add_spool_library(SpoolImportTensorFlow
  Model.cpp
  ModelFile.cpp

  SavedModel/Checkpoint.cpp
  SavedModel/RestorePlan.cpp
  SavedModel/SavedModel.cpp

  LINK SpoolDialect SpoolSupport SpoolTensorFlowProto leveldb::leveldb)
target_include_directories(obj.SpoolImportTensorFlow PRIVATE .)
add_dependencies(obj.SpoolImportTensorFlow SpoolTensorFlowProtoHeaders)
