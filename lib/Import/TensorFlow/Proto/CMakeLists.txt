find_package(Protobuf REQUIRED)

protobuf_generate_cpp(sources headers
  spool_graph.proto
  spool_saved_model.proto)

add_spool_library(SpoolTensorFlowProto ${sources} NO_MLIR LINK protobuf::libprotobuf)
foreach(target SpoolTensorFlowProto obj.SpoolTensorFlowProto)
  target_include_directories(${target} SYSTEM PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
endforeach()

add_custom_target(SpoolTensorFlowProtoHeaders DEPENDS ${headers})
add_dependencies(obj.SpoolTensorFlowProto SpoolTensorFlowProtoHeaders)
