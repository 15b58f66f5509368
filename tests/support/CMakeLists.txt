add_library(atguard_op_cases OBJECT op_cases.cpp)
atguard_own_target(atguard_op_cases)
target_compile_options(atguard_op_cases PRIVATE -O0)
target_link_libraries(atguard_op_cases PUBLIC atguard)

add_library(atguard_runtime_calls OBJECT runtime_calls.cpp)
atguard_own_target(atguard_runtime_calls)
target_link_libraries(atguard_runtime_calls PUBLIC ${CMAKE_DL_LIBS})
target_link_options(atguard_runtime_calls INTERFACE
  "LINKER:--export-dynamic-symbol=cuda*,--export-dynamic-symbol=__cudaLaunchKernel")
