# Defines atguard_gloo, for the test and the example that start a process group. LibTorch holds
# Gloo's code, but its packages leave out Gloo's headers.
find_path(ATGUARD_GLOO_INCLUDE gloo/transport/device.h HINTS "${ATGUARD_TORCH_ROOT}/include")
if(ATGUARD_GLOO_INCLUDE AND EXISTS "${ATGUARD_TORCH_ROOT}/include/torch/csrc/distributed/c10d/ProcessGroupGloo.hpp")
  add_library(atguard_gloo INTERFACE)
  target_include_directories(atguard_gloo SYSTEM INTERFACE "${ATGUARD_GLOO_INCLUDE}")
  target_compile_definitions(atguard_gloo INTERFACE USE_C10D_GLOO)
else()
  message(STATUS "atguard: no Gloo headers, so no test or example of many ranks")
endif()
