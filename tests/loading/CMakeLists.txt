# What the libraries do to a whole process, by being linked or preloaded.
add_library(atguard_unmodified OBJECT unmodified.cpp)
atguard_own_target(atguard_unmodified)
target_compile_options(atguard_unmodified PRIVATE -O0 -g1)
target_link_libraries(atguard_unmodified PUBLIC atguard::libtorch)
target_link_options(atguard_unmodified PUBLIC LINKER:--as-needed)
foreach(library libtorch auto rehearsal)
  add_executable(linked_with_${library})
  target_link_libraries(linked_with_${library} PRIVATE atguard_unmodified atguard::${library})
endforeach()
add_executable(without_lines)
target_link_libraries(without_lines PRIVATE atguard_unmodified atguard::auto)
target_link_options(without_lines PRIVATE LINKER:--strip-debug)

add_executable(atguard_late late.cpp)
atguard_own_target(atguard_late)
# Not atguard::atguard, which would keep libtorch_cuda.so linked.
target_include_directories(atguard_late PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(atguard_late PRIVATE
  $<TARGET_FILE:atguard> atguard::libtorch_cpu ${CMAKE_DL_LIBS})
set_target_properties(atguard_late PROPERTIES BUILD_RPATH $<TARGET_FILE_DIR:atguard>)
add_dependencies(atguard_late atguard)

add_executable(atguard_host host.cpp)
atguard_own_target(atguard_host)
target_link_libraries(atguard_host PRIVATE ${CMAKE_DL_LIBS})
target_link_options(atguard_host PRIVATE LINKER:--as-needed)
set_target_properties(atguard_unmodified PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(plugin_with_libtorch MODULE)
target_link_libraries(plugin_with_libtorch PRIVATE atguard_unmodified)

add_library(atguard_other_version MODULE other_version.cpp)

# The command may start with NAME=value. No real GPU takes part, so stock ops may fail safely.
function(expect_output name expected)
  add_test(NAME Loading.${name} COMMAND env CUDA_VISIBLE_DEVICES= ${ARGN})
  set_tests_properties(Loading.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

set(plain $<TARGET_FILE:linked_with_libtorch>)
set(with_auto $<TARGET_FILE:linked_with_auto>)
set(auto $<TARGET_FILE:atguard_auto>)
set(rehearsal $<TARGET_FILE:atguard_rehearsal>)
set(refusal "atguard::IndexError: gather: index.0. is 3.*at main, unmodified.cpp:[0-9]+\n")
set(announcement "atguard: rehearsal: [^\n]*simulated[^\n]*\n")

expect_output(AutoLinked "^caught ${refusal}read 12" ${with_auto})
expect_output(AutoPreloaded "^caught ${refusal}read 12" LD_PRELOAD=${auto} ${plain})
expect_output(AutoThroughOtherPrograms "^caught ${refusal}read 12"
  LD_PRELOAD=${auto} timeout 60 sh -c "true && ${plain}")
expect_output(AutoBeforeLibTorch "^caught ${refusal}read 12"
  LD_PRELOAD=${auto} $<TARGET_FILE:atguard_host> $<TARGET_FILE:plugin_with_libtorch>)
expect_output(AutoWithoutLibTorch "^loaded:\n$" ATGUARD_MODE=lazy LD_PRELOAD=${auto} $<TARGET_FILE:atguard_host>)
expect_output(WithoutDebugInformation "\n  at main\n" $<TARGET_FILE:without_lines>)
expect_output(ModeOff "^caught index 3 is out of bounds" ATGUARD_MODE=Off ${with_auto})
expect_output(ModeDeferredThrowsOnTheCpu "^caught ${refusal}read 12" ATGUARD_MODE=DEFERRED ${with_auto})
expect_output(ModeUnknown "^atguard: [^\n]*lazy.*immediate, deferred and off\n$" ATGUARD_MODE=lazy ${with_auto})
expect_output(RehearsalLinked "^${announcement}caught .*read 12 on cuda:0" $<TARGET_FILE:linked_with_rehearsal>)
expect_output(RehearsalAndAutoPreloaded "^${announcement}caught ${refusal}read 12 on cuda:0"
  LD_PRELOAD=${auto}:${rehearsal} ${plain})
expect_output(RehearsalThroughOtherPrograms "^${announcement}caught .*read 12 on cuda:0"
  LD_PRELOAD=${rehearsal} timeout 60 sh -c "true && ${plain}")
expect_output(RehearsalTooLate "cannot take effect" $<TARGET_FILE:atguard_late> ${rehearsal})
expect_output(AnotherLibTorch "for LibTorch ${ATGUARD_TORCH_VERSION}.* but LibTorch 2.3 is loaded"
  LD_PRELOAD=$<TARGET_FILE:atguard_other_version> ${with_auto})
if(ATGUARD_TORCH_HAS_CUDA)
  expect_output(CudaNotLinked "libtorch_cuda.so is not loaded" $<TARGET_FILE:atguard_late>)
else()
  expect_output(CpuOnlyBuild "CPU-only build" $<TARGET_FILE:atguard_late>)
endif()

add_test(NAME Loading.OnlyTheInterfaceIsExported COMMAND ${CMAKE_NM} -DC --defined-only $<TARGET_FILE:atguard>)
set_tests_properties(Loading.OnlyTheInterfaceIsExported PROPERTIES
  PASS_REGULAR_EXPRESSION " T atguard::check\\(\\)"
  FAIL_REGULAR_EXPRESSION "fmt::;backtrace_;atguard::(cpu|device|kernels|legal)::; [TW] (at|c10|std|torch)::")
