# Settings for atguard's own targets. None of them reaches a consumer.
function(atguard_own_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE "${atguard_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")
  # A parent project with no build type still gets fast kernels.
  target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O3;-DNDEBUG>")
  set_target_properties(${target} PROPERTIES CXX_SCAN_FOR_MODULES OFF)
endfunction()

# Compiles the sources of each folder as one unit: nearly all of a small file's compile time goes
# to LibTorch's headers.
function(atguard_unify target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    get_filename_component(source "${source}" ABSOLUTE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

function(atguard_library target name)
  atguard_own_target(${target})
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    LIBRARY_OUTPUT_DIRECTORY "${atguard_BINARY_DIR}/lib"
    INSTALL_RPATH "$ORIGIN"
    INSTALL_RPATH_USE_LINK_PATH ON
    EXPORT_NAME ${name})
  # The dispatcher keeps pointers into these libraries, so they must never be unloaded.
  target_link_options(${target} PRIVATE
    "LINKER:-z,nodelete" "LINKER:--version-script=${atguard_SOURCE_DIR}/cmake/exports.map")
  add_library(atguard::${name} ALIAS ${target})
endfunction()

# For a library that works by being loaded, which --as-needed would drop from a program.
function(atguard_keep_linked target name)
  target_link_options(${target} INTERFACE
    "$<BUILD_INTERFACE:LINKER:--push-state,--no-as-needed,$<TARGET_FILE:${target}>,--pop-state>"
    "$<INSTALL_INTERFACE:LINKER:--push-state,--no-as-needed,$<TARGET_FILE:atguard::${name}>,--pop-state>")
endfunction()
