add_spool_library(SpoolSupport Error.cpp TensorSpec.cpp LINK SpoolDialect)
