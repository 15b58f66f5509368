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

function(atguard_test_program name)
  add_executable(${name} ${ARGN})
  atguard_own_target(${name})
  target_link_libraries(${name} PRIVATE atguard_test_settings)
  target_precompile_headers(${name} REUSE_FROM atguard_shared_tests)
endfunction()

# The same test bodies, on the CPU and a real GPU, and then on the rehearsal device.
file(GLOB cpu_sources CONFIGURE_DEPENDS docs/*_test.cpp)
add_library(atguard_real_gpu OBJECT support/real.cpp)
atguard_own_target(atguard_real_gpu)
target_link_libraries(atguard_real_gpu PRIVATE atguard_test_settings)
if(ATGUARD_CUDA)
  target_sources(atguard_real_gpu PRIVATE devices/driver_states.cpp cuda/backend_test.cpp)
  target_compile_definitions(atguard_real_gpu PRIVATE ATGUARD_CUDA)
  target_link_libraries(atguard_real_gpu PUBLIC CUDA::cudart)
endif()
atguard_test_program(atguard_tests ${cpu_sources})
target_link_libraries(atguard_tests PRIVATE atguard_real_gpu atguard_shared_tests atguard_op_cases
  atguard_runtime_calls)
gtest_discover_tests(atguard_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

file(GLOB rehearsal_sources CONFIGURE_DEPENDS rehearsal/*_test.cpp)
atguard_test_program(atguard_rehearsed_tests support/rehearsed.cpp ${rehearsal_sources})
atguard_unify(atguard_rehearsed_tests ${rehearsal_sources})
target_link_libraries(atguard_rehearsed_tests PRIVATE
  atguard_shared_tests atguard_op_cases atguard::rehearsal)
gtest_discover_tests(atguard_rehearsed_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  NO_PRETTY_VALUES TEST_FILTER "*/rehearsal:Rehearsal*")

if(ATGUARD_TORCH_HAS_CUDA)
  atguard_test_program(atguard_reference_test devices/mixes.cpp rehearsal/reference.cpp)
  target_link_libraries(atguard_reference_test PRIVATE atguard_simulation)
  gtest_discover_tests(atguard_reference_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endif()

# The tests that start threads, alone, for a quick build under ThreadSanitizer.
add_executable(atguard_threads_test EXCLUDE_FROM_ALL reliability/threads_test.cpp support/rehearsed.cpp)
atguard_own_target(atguard_threads_test)
set_target_properties(atguard_threads_test PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(atguard_threads_test PRIVATE atguard_test_settings atguard::rehearsal)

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
  add_test(NAME Python.Auto COMMAND ${CMAKE_COMMAND} -E env "PYTHONPATH=${ATGUARD_TORCH_ROOT}/.."
    ${ATGUARD_PYTHON} "${CMAKE_CURRENT_SOURCE_DIR}/python/auto_test.py" $<TARGET_FILE:atguard_auto>)
endif()
