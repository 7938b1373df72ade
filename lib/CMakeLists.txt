add_subdirectory(Conversion)
add_subdirectory(Dialect/IR)
add_subdirectory(Dialect/Runtime)
add_subdirectory(Dialect/Transforms)
add_subdirectory(Embed)
add_subdirectory(Import/TensorFlow)
add_subdirectory(Runtime)
add_subdirectory(Runtime/InPlace)
add_subdirectory(Support)
add_subdirectory(Target/CPU)
add_subdirectory(Target/GPU)

# This holds a copy of the runtime, so it comes after that.
add_subdirectory(Compiler)
