add_spool_library(SpoolEmbed Registration.cpp
  LINK SpoolInPlace SpoolTargetGPU)

add_spool_library(SpoolCAPI CAPI.cpp LINK SpoolEmbed)
