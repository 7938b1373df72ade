add_subdirectory(Proto)

add_spool_library(SpoolImportONNX
  Attributes.cpp
  EntryFunction.cpp
  Graphs.cpp
  Importer.cpp
  Interface.cpp
  ModelFile.cpp
  ONNXSource.cpp
  OpContext.cpp
  OpTable.cpp
  Orders.cpp
  Plan.cpp
  Sequences.cpp
  TensorReader.cpp
  Types.cpp
  Ops/Attention.cpp
  Ops/Binary.cpp
  Ops/ControlFlow.cpp
  Ops/Convolution.cpp
  Ops/Gather.cpp
  Ops/Layout.cpp
  Ops/Network.cpp
  Ops/Pooling.cpp
  Ops/Product.cpp
  Ops/Quantize.cpp
  Ops/Random.cpp
  Ops/Recurrent.cpp
  Ops/Reduction.cpp
  Ops/Resize.cpp
  Ops/Sampling.cpp
  Ops/Search.cpp
  Ops/Sequence.cpp
  Ops/Shape.cpp
  Ops/Signal.cpp
  Ops/Unary.cpp
  Ops/Windows.cpp

  LINK SpoolImportBuild SpoolImportSource SpoolONNXProto)
target_include_directories(obj.SpoolImportONNX PRIVATE .)
add_dependencies(obj.SpoolImportONNX SpoolONNXProtoHeaders)
