# Each example is also a test, which `launcher` starts, and passes if its output matches `expected`.
set(launcher "${PROJECT_SOURCE_DIR}/tests/support/on-cuda" $<TARGET_FILE:atguard_rehearsal>)
function(atguard_example name expected)
  add_executable(${name} ${ARGN})
  atguard_own_target(${name})
  target_link_libraries(${name} PRIVATE atguard::atguard)
  # With line tables, an error under a Guard names the line.
  target_compile_options(${name} PRIVATE -O0 -g1)
  if(name STREQUAL "demo")
    target_precompile_headers(demo PRIVATE <atguard/atguard.h> <torch/torch.h>)
  else()
    target_precompile_headers(${name} REUSE_FROM demo)
  endif()
  add_test(NAME Example.${name} COMMAND ${launcher} $<TARGET_FILE:${name}>)
  add_dependencies(${name} atguard_rehearsal)
  set_tests_properties(Example.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

atguard_example(demo
  "on cuda:0.*step 0: loss [5-7].*step 400: loss [01].*tokens.weight has.*evaluated [1-9].*skipped [1-9]"
  demo/main.cpp)
set_source_files_properties(demo/main.cpp PROPERTIES
  COMPILE_DEFINITIONS DEFAULT_TEXT="${CMAKE_CURRENT_SOURCE_DIR}/demo/opticks.txt")
atguard_example(demo_cases
  "gradient of beta is on cpu.*dropped.*bytes.*indices.3..1. is 13.*target.2. is 6.*next batch"
  demo/cases.cpp)

atguard_example(skip_bad_batches "sample 5 has label 3\ntrained on 4 of 5" skip_bad_batches.cpp)
atguard_example(server "200 score 32\n400 no item 1000. the last is 999\n200 score 16" server.cpp)
atguard_example(typed_devices "step 0: loss 0.[5-9].*step 40: loss 0.0" typed_devices.cpp)

if(ATGUARD_CUDA)
  if(NOT ATGUARD_SIMULATED_RUNTIME)
    set(launcher "")
  endif()
  atguard_example(cuda_graph "total 8\nrefused id 10\ntotal 18" cuda_graph.cpp)
  target_link_libraries(cuda_graph PRIVATE CUDA::cudart)
endif()

# A kernel of one's own cannot be simulated, and ranks are forked. These use a real GPU or the CPU.
set(launcher "")

if(ATGUARD_CUDA)
  add_library(histogram STATIC own_kernel/histogram.cu)
  set_target_properties(histogram PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  atguard_example(own_kernel "index.1. is 4.*bin 1 holds 3" own_kernel/main.cpp)
  target_link_libraries(own_kernel PRIVATE histogram CUDA::cudart)
endif()
if(ATGUARD_SIMULATED_RUNTIME)
  add_test(NAME Example.own_kernel_rehearsed
    COMMAND env LD_PRELOAD=$<TARGET_FILE:atguard_rehearsal> $<TARGET_FILE:own_kernel>)
  set_tests_properties(Example.own_kernel_rehearsed PROPERTIES
    PASS_REGULAR_EXPRESSION "CUDA error: [^\n]*count_bins[^\n]* cannot be simulated"
    FAIL_REGULAR_EXPRESSION "bin 1 holds")
endif()

if(TARGET atguard_gloo)
  atguard_example(data_parallel "batch 2 for rank 1.*batch 2 for rank 1.*weights agree" data_parallel.cpp)
  target_link_libraries(data_parallel PRIVATE atguard_gloo)
endif()
