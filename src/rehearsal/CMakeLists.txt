# The stand-in for the CUDA runtime is compiled against the toolkit's headers, so LibTorch must use
# a runtime of the same major version. Other builds stand in for c10's interfaces instead.
set(simulated_runtime OFF)
if(ATGUARD_CUDA AND CUDAToolkit_VERSION_MAJOR GREATER_EQUAL 13)
  file(STRINGS "${ATGUARD_TORCH_ROOT}/lib/libc10_cuda.so" runtime_name LIMIT_COUNT 1
    REGEX "^libcudart\\.so\\.${CUDAToolkit_VERSION_MAJOR}$")
  if(runtime_name)
    set(simulated_runtime ON)
  endif()
endif()
set(ATGUARD_SIMULATED_RUNTIME ${simulated_runtime} CACHE INTERNAL "")

function(atguard_rehearsal_library name)
  add_library(atguard_${name} SHARED ${ARGN})
  atguard_library(atguard_${name} ${name})
  set_property(TARGET atguard_${name} PROPERTY LINK_OPTIONS
    "LINKER:-z,nodelete" "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  target_include_directories(atguard_${name} PRIVATE
    "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

# What programs preload or link. It takes only headers from LibTorch.
file(GLOB machine_sources CONFIGURE_DEPENDS machine/*.cpp)
atguard_rehearsal_library(rehearsal load.cpp ${machine_sources})
list(FILTER machine_sources EXCLUDE REGEX "bodies.cpp$")
atguard_unify(atguard_rehearsal ${machine_sources})
atguard_keep_linked(atguard_rehearsal rehearsal)
target_include_directories(atguard_rehearsal SYSTEM PRIVATE
  $<TARGET_PROPERTY:atguard::libtorch_cpu,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(atguard_rehearsal PRIVATE
  ATGUARD_REHEARSAL_OPS="libatguard_rehearsal_ops.so")
target_link_libraries(atguard_rehearsal INTERFACE atguard PRIVATE ${CMAKE_DL_LIBS})

# What it loads once LibTorch is there. Through atguard this needs libtorch_cuda.so, which so
# starts first, and whose kernels it replaces.
file(GLOB ops_sources CONFIGURE_DEPENDS ops/*.cpp)
if(simulated_runtime)
  file(GLOB front_sources CONFIGURE_DEPENDS front_cuda/*.cpp)
else()
  file(GLOB front_sources CONFIGURE_DEPENDS front_c10/*.cpp)
endif()
atguard_rehearsal_library(rehearsal_ops ${ops_sources} ${front_sources})
atguard_unify(atguard_rehearsal_ops ${ops_sources} ${front_sources})
target_compile_definitions(atguard_rehearsal_ops PRIVATE AT_PER_OPERATOR_HEADERS)
target_link_libraries(atguard_rehearsal_ops PRIVATE atguard)
set(parts atguard_rehearsal_ops)

# write_entries(FILE TEXT PATTERN) defines each function whose name is in TEXT.
function(write_entries file text pattern)
  string(REGEX MATCHALL "${pattern}" names "${text}")
  list(TRANSFORM names STRIP)
  list(REMOVE_DUPLICATES names)
  # It asks nothing of a GPU, and returns no error code.
  list(REMOVE_ITEM names cudaCreateChannelDesc)
  list(TRANSFORM names REPLACE ".+" "ATGUARD_ENTRY(\\0, 801)  // NOLINT(bugprone-reserved-identifier)\n")
  string(JOIN "" entries ${names})
  file(CONFIGURE OUTPUT ${file} CONTENT "${entries}")
endfunction()

if(simulated_runtime)
  execute_process(COMMAND ${CMAKE_NM} -D --defined-only "${CUDA_cudart_LIBRARY}"
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  write_entries(runtime_entries.inc "${symbols}" " (__)?cuda[A-Z][A-Za-z0-9_]*")
  find_file(ATGUARD_DRIVER_HEADER cuda.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  file(STRINGS "${ATGUARD_DRIVER_HEADER}" declarations REGEX "CUDAAPI cu|#define cu[A-Z]")
  write_entries(driver_entries.inc "${declarations}" " cu[A-Z][A-Za-z0-9_]*")

  file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.cpp)
  list(FILTER runtime_sources EXCLUDE REGEX "_entries.cpp$")
  target_sources(atguard_rehearsal PRIVATE ${runtime_sources} runtime/runtime_entries.cpp)
  atguard_unify(atguard_rehearsal ${runtime_sources})
  target_include_directories(atguard_rehearsal SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(atguard_rehearsal PRIVATE ATGUARD_SIMULATED_RUNTIME
    ATGUARD_REHEARSAL_DRIVER="atguard_rehearsal_driver.so"
    ATGUARD_REHEARSAL_NVML="atguard_rehearsal_nvml.so")
  target_link_libraries(atguard_rehearsal_ops PRIVATE
    CUDA::toolkit "${ATGUARD_TORCH_ROOT}/lib/libc10_cuda.so")

  set(files driver nvml)
  set(sonames libcuda.so.1 libnvidia-ml.so.1)
  foreach(file soname IN ZIP_LISTS files sonames)
    atguard_rehearsal_library(rehearsal_${file} runtime/${file}_entries.cpp)
    # If its name began with lib, ldconfig would offer it to every program as NVIDIA's own.
    set_target_properties(atguard_rehearsal_${file} PROPERTIES PREFIX "" NO_SONAME ON)
    target_link_options(atguard_rehearsal_${file} PRIVATE "LINKER:-soname,${soname}")
    list(APPEND parts atguard_rehearsal_${file})
  endforeach()
endif()
# The parts find the symbols of the library that loads them at run time.
add_dependencies(atguard_rehearsal ${parts})
set(ATGUARD_REHEARSAL_PARTS ${parts} CACHE INTERNAL "")
