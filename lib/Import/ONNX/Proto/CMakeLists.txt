find_package(Protobuf REQUIRED)

protobuf_generate_cpp(sources headers spool_onnx.proto)

add_spool_library(SpoolONNXProto ${sources} NO_MLIR LINK protobuf::libprotobuf)
foreach(target SpoolONNXProto obj.SpoolONNXProto)
  target_include_directories(${target} SYSTEM PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
endforeach()

add_custom_target(SpoolONNXProtoHeaders DEPENDS ${headers})
add_dependencies(obj.SpoolONNXProto SpoolONNXProtoHeaders)
