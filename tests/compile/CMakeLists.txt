add_library(atguard_twins OBJECT mixups.cpp)
atguard_own_target(atguard_twins)
target_compile_options(atguard_twins PRIVATE -O0)
target_link_libraries(atguard_twins PRIVATE atguard)

# Each mix-up must give exactly one error, in these words.
function(must_not_compile words)
  foreach(case IN LISTS ARGN)
    add_test(NAME MustNotCompile.${case} COMMAND_EXPAND_LISTS
      COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -Werror=unused-result -DWRONG=${case}
              "-I$<JOIN:$<TARGET_PROPERTY:atguard_twins,INCLUDE_DIRECTORIES>,;-I>"
              "${CMAKE_CURRENT_SOURCE_DIR}/mixups.cpp")
    set_tests_properties(MustNotCompile.${case} PROPERTIES LABELS compiler
      PASS_REGULAR_EXPRESSION "error: [^\n]*${words}" FAIL_REGULAR_EXPRESSION "error: .*error: ")
  endforeach()
endfunction()

must_not_compile("these tensors are on different devices" 1 2 3 4 5 6 7)
must_not_compile("this module takes only a TensorOn of its own device" 8 9)
must_not_compile("the host can read only a TensorOn<Cpu>" 10 11)
must_not_compile("returns the moved tensor, and leaves this one where it is" 12)
must_not_compile("Write .Slice.., i. to take it, or .TensorIndex.None., i. to add one" 13 14 15)
