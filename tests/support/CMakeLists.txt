add_library(atguard_op_cases OBJECT op_cases.cpp)
atguard_own_target(atguard_op_cases)
target_compile_options(atguard_op_cases PRIVATE -O0)
target_link_libraries(atguard_op_cases PUBLIC atguard)
