set(BENCHMARK_ENABLE_INSTALL OFF)
set(BENCHMARK_ENABLE_TESTING OFF)
FetchContent_Declare(benchmark SYSTEM
  URL https://github.com/google/benchmark/archive/refs/tags/v1.9.1.tar.gz FIND_PACKAGE_ARGS)
FetchContent_MakeAvailable(benchmark)

add_library(atguard_races OBJECT race.cpp steps.cpp)
atguard_own_target(atguard_races)
target_compile_options(atguard_races PUBLIC -O1)
target_link_libraries(atguard_races PUBLIC atguard::libtorch benchmark::benchmark)

function(atguard_benchmark name)
  add_executable(${name} ${ARGN})
  atguard_own_target(${name})
  target_link_libraries(${name} PRIVATE atguard_races)
endfunction()

atguard_benchmark(atguard_bench
  main.cpp allocation.cpp index_ops.cpp layouts.cpp other_ops.cpp overheads.cpp)
target_link_libraries(atguard_bench PRIVATE atguard atguard_op_cases atguard_runtime_calls)
# The drop-ins are inline, so this file is timed as a user would build it.
set_source_files_properties(index_ops.cpp overheads.cpp PROPERTIES COMPILE_OPTIONS -O2)

atguard_benchmark(atguard_bench_rehearsal rehearsal.cpp)
target_link_libraries(atguard_bench_rehearsal PRIVATE atguard::rehearsal)

atguard_benchmark(atguard_bench_linked linked.cpp)
target_compile_definitions(atguard_bench_linked PRIVATE ATGUARD_LIBRARY="$<TARGET_FILE:atguard>")
target_link_libraries(atguard_bench_linked PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(atguard_bench_linked atguard)
