# The reference test builds on these objects too, with only some of their kernels installed.
set(sources backend.cpp generator.cpp hooks.cpp install.cpp kernel.cpp memory.cpp mixes.cpp
  standins.cpp streams.cpp twins.cpp)
add_library(atguard_simulation OBJECT ${sources})
atguard_unify(atguard_simulation ${sources})
atguard_own_target(atguard_simulation)
set_target_properties(atguard_simulation PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_definitions(atguard_simulation PRIVATE AT_PER_OPERATOR_HEADERS)
target_link_libraries(atguard_simulation PUBLIC atguard)

# Through atguard it needs libtorch_cuda.so, which so loads first, and whose kernels it replaces.
add_library(atguard_rehearsal SHARED load.cpp $<TARGET_OBJECTS:atguard_simulation>)
atguard_library(atguard_rehearsal rehearsal)
atguard_keep_linked(atguard_rehearsal rehearsal)
target_link_libraries(atguard_rehearsal PUBLIC atguard)
