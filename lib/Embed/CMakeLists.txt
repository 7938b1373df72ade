add_spool_library(SpoolEmbed
  Channel.cpp
  LowerInPlace.cpp
  Outline.cpp
  Ownership.cpp
  Registration.cpp
  LINK SpoolTargetCPU SpoolTargetGPU)

add_spool_library(SpoolCAPI CAPI.cpp LINK SpoolEmbed)
