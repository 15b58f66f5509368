set(INSTALL_GTEST OFF)
FetchContent_Declare(googletest SYSTEM
  URL https://github.com/google/googletest/archive/refs/tags/v1.15.2.tar.gz
  FIND_PACKAGE_ARGS NAMES GTest)
FetchContent_MakeAvailable(googletest)
include(GoogleTest)

# The tests' own code gains nothing from optimisation. Errors need its line tables.
add_library(atguard_test_settings INTERFACE)
target_compile_options(atguard_test_settings INTERFACE -O0 -g1)
target_compile_definitions(atguard_test_settings INTERFACE
  ATGUARD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(atguard_test_settings INTERFACE atguard GTest::gmock GTest::gtest_main)

file(GLOB shared_sources CONFIGURE_DEPENDS
  deferred/*_test.cpp devices/*_test.cpp ops/*_test.cpp reliability/*_test.cpp)
add_library(atguard_shared_tests OBJECT devices/mixes.cpp ${shared_sources})
atguard_own_target(atguard_shared_tests)
atguard_unify(atguard_shared_tests devices/mixes.cpp ${shared_sources})
target_link_libraries(atguard_shared_tests PRIVATE atguard_test_settings)
target_precompile_headers(atguard_shared_tests PRIVATE support/precompiled.h)
# It expects a line in an inline function. GCC 12's libbacktrace loses that of one which directly
# follows a function that another object file also defines.
set_source_files_properties(devices/errors_test.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-falign-functions=64>)

function(atguard_test_program name)
  add_executable(${name} ${ARGN})
  atguard_own_target(${name})
  target_link_libraries(${name} PRIVATE atguard_test_settings)
  target_precompile_headers(${name} REUSE_FROM atguard_shared_tests)
endfunction()

# A start costs seconds, so a process runs many tests: one of `shards` shares of those that match.
function(atguard_add_tests name shards filter)
  foreach(shard RANGE 1 ${shards})
    math(EXPR index "${shard} - 1")
    add_test(NAME ${name}.${shard} COMMAND ${ARGN} --gtest_filter=${filter} --gtest_brief=1)
    set_tests_properties(${name}.${shard} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

# The fixture, for programs that meet CUDA through its runtime, real or simulated.
add_library(atguard_real_gpu OBJECT support/real.cpp support/rehearsed.cpp)
atguard_own_target(atguard_real_gpu)
target_link_libraries(atguard_real_gpu PRIVATE atguard_test_settings)
target_precompile_headers(atguard_real_gpu REUSE_FROM atguard_shared_tests)
if(ATGUARD_CUDA)
  set_source_files_properties(support/real.cpp PROPERTIES COMPILE_DEFINITIONS ATGUARD_CUDA)
  target_link_libraries(atguard_real_gpu PUBLIC CUDA::cudart)
endif()

file(GLOB cpu_sources CONFIGURE_DEPENDS docs/*_test.cpp)
atguard_test_program(atguard_tests ${cpu_sources})
target_link_libraries(atguard_tests PRIVATE atguard_real_gpu atguard_shared_tests atguard_op_cases
  atguard_runtime_calls)
if(ATGUARD_CUDA)
  target_sources(atguard_tests PRIVATE devices/driver_states.cpp cuda/backend_test.cpp)
endif()
atguard_add_tests(Tests.cpu 2 "-*/cuda" atguard_tests)

# The tests of the rehearsal device, and those that need its controls.
file(GLOB rehearsal_sources CONFIGURE_DEPENDS rehearsal/*_test.cpp)
atguard_test_program(atguard_rehearsed_tests ${rehearsal_sources})
atguard_unify(atguard_rehearsed_tests ${rehearsal_sources})
target_link_libraries(atguard_rehearsed_tests PRIVATE
  atguard_op_cases atguard::rehearsal atguard_rehearsal_ops)
atguard_add_tests(Tests.rehearsal 1 "Rehearsal*" atguard_rehearsed_tests)

set(rehearsal $<TARGET_FILE:atguard_rehearsal>)
if(ATGUARD_SIMULATED_RUNTIME)
  file(GLOB runtime_sources CONFIGURE_DEPENDS rehearsal/runtime/*_test.cpp)
  target_sources(atguard_rehearsed_tests PRIVATE devices/mixes.cpp ${runtime_sources})
  atguard_unify(atguard_rehearsed_tests devices/mixes.cpp ${runtime_sources})
  target_link_libraries(atguard_rehearsed_tests PRIVATE atguard_real_gpu atguard_runtime_calls)
  add_dependencies(atguard_tests atguard_rehearsal)
  # A test that kills a real context takes the rest of its process with it.
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  atguard_add_tests(Tests.cuda ${cores} "*/cuda"
    "${CMAKE_CURRENT_SOURCE_DIR}/support/on-cuda" ${rehearsal} $<TARGET_FILE:atguard_tests>)
else()
  # Here the rehearsal device has a backend of its own, so the bodies run again on that.
  add_library(atguard_stand_in_gpu OBJECT support/rehearsed.cpp)
  atguard_own_target(atguard_stand_in_gpu)
  target_link_libraries(atguard_stand_in_gpu PRIVATE atguard_test_settings)
  target_compile_definitions(atguard_stand_in_gpu PRIVATE ATGUARD_WITHOUT_RUNTIME)
  target_link_libraries(atguard_rehearsed_tests PRIVATE
    atguard_shared_tests atguard_stand_in_gpu atguard_runtime_calls)
  atguard_add_tests(Tests.stand_ins 2 "*/cuda" atguard_rehearsed_tests)
  atguard_add_tests(Tests.cuda 1 "*/cuda" atguard_tests)
endif()

# The tests that start threads, alone, for a quick build under ThreadSanitizer.
add_executable(atguard_threads_test EXCLUDE_FROM_ALL reliability/threads_test.cpp support/rehearsed.cpp)
atguard_own_target(atguard_threads_test)
set_target_properties(atguard_threads_test PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(atguard_threads_test PRIVATE atguard_test_settings atguard::rehearsal
  atguard_rehearsal_ops)
target_compile_definitions(atguard_threads_test PRIVATE ATGUARD_WITHOUT_RUNTIME)

if(TARGET atguard_gloo)
  atguard_test_program(atguard_ranks_test ranks/check_test.cpp)
  target_link_libraries(atguard_ranks_test PRIVATE atguard_gloo)
  gtest_discover_tests(atguard_ranks_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endif()

add_subdirectory(compile)
add_subdirectory(loading)

# A wheel's LibTorch also serves the Python that it is installed in.
find_program(ATGUARD_PYTHON python3 HINTS "${ATGUARD_TORCH_ROOT}/../../../../bin")
if(ATGUARD_PYTHON AND EXISTS "${ATGUARD_TORCH_ROOT}/__init__.py")
  foreach(test Auto Errors Loading Overrides Transforms)
    string(TOLOWER ${test}_test.py script)
    add_test(NAME Python.${test} COMMAND ${CMAKE_COMMAND} -E env "PYTHONPATH=${ATGUARD_TORCH_ROOT}/.."
      ${ATGUARD_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/python/${script}" $<TARGET_FILE:atguard_auto>)
  endforeach()
endif()
if(TEST Python.Auto AND ATGUARD_SIMULATED_RUNTIME)
  set(rehearsed_python ${CMAKE_COMMAND} -E env LD_PRELOAD=${rehearsal}
    --modify "PYTHONPATH=path_list_append:${ATGUARD_TORCH_ROOT}/.." ${ATGUARD_PYTHON})
  add_test(NAME Python.Rehearsal
    COMMAND ${rehearsed_python} "${CMAKE_CURRENT_SOURCE_DIR}/python/rehearsal_test.py")
  set_tests_properties(Python.Rehearsal PROPERTIES ENVIRONMENT GLOO_SOCKET_IFNAME=lo)
  foreach(mode immediate deferred)
    add_test(NAME Python.Late.cuda.${mode}
      COMMAND ${CMAKE_COMMAND} -E env ATGUARD_MODE=${mode} "PYTHONPATH=${ATGUARD_TORCH_ROOT}/.."
        "${CMAKE_CURRENT_SOURCE_DIR}/support/on-cuda" ${rehearsal} ${ATGUARD_PYTHON}
        "${CMAKE_CURRENT_SOURCE_DIR}/python/late_errors_test.py" $<TARGET_FILE:atguard_auto>)
  endforeach()
endif()
