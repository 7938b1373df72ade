find_package(leveldb REQUIRED CONFIG)

add_subdirectory(Proto)

add_spool_library(SpoolImportTensorFlow
  Attributes.cpp
  Constants.cpp
  EntryFunction.cpp
  Guards.cpp
  Importer.cpp
  Interface.cpp
  Model.cpp
  ModelFile.cpp
  OpContext.cpp
  OpTable.cpp
  Open.cpp
  Scheduler.cpp
  Variables.cpp
  Graph/Demand.cpp
  Graph/Frames.cpp
  Graph/Gradient.cpp
  Graph/Graph.cpp
  Ops/Array.cpp
  Ops/Batch.cpp
  Ops/Binary.cpp
  Ops/CTC.cpp
  Ops/Cell.cpp
  Ops/Color.cpp
  Ops/ControlFlow.cpp
  Ops/Convolution.cpp
  Ops/Encoding.cpp
  Ops/Gather.cpp
  Ops/Graph.cpp
  Ops/Layout.cpp
  Ops/List.cpp
  Ops/Matrix.cpp
  Ops/Network.cpp
  Ops/Optimizer.cpp
  Ops/Optional.cpp
  Ops/Pooling.cpp
  Ops/Product.cpp
  Ops/Quantize.cpp
  Ops/Ragged.cpp
  Ops/Random.cpp
  Ops/Reduction.cpp
  Ops/Resample.cpp
  Ops/Search.cpp
  Ops/Segment.cpp
  Ops/Shape.cpp
  Ops/Shared.cpp
  Ops/Slice.cpp
  Ops/SlidingWindow.cpp
  Ops/Slots.cpp
  Ops/Sparse.cpp
  Ops/SparseMath.cpp
  Ops/Suppression.cpp
  Ops/Unary.cpp
  Ops/Variable.cpp
  Ops/VariantPool.cpp
  SavedModel/Checkpoint.cpp
  SavedModel/Index.cpp
  SavedModel/MainOp.cpp
  SavedModel/PythonNames.cpp
  SavedModel/RestorePlan.cpp
  SavedModel/SavedModel.cpp

  LINK SpoolImportBuild SpoolImportSource SpoolTensorFlowProto leveldb::leveldb)
target_include_directories(obj.SpoolImportTensorFlow PRIVATE .)
add_dependencies(obj.SpoolImportTensorFlow SpoolTensorFlowProtoHeaders)
