add_subdirectory(Dialect/IR)
add_subdirectory(Import/TensorFlow)
add_subdirectory(Runtime)
add_subdirectory(Support)
