# Defines atguard::libtorch (all of LibTorch) and atguard::libtorch_cpu, and sets
# ATGUARD_TORCH_ROOT, ATGUARD_TORCH_VERSION and ATGUARD_TORCH_HAS_CUDA. Looks in Torch_DIR, in
# CMAKE_PREFIX_PATH and then in the active Python.
#
# Torch's own package is only located, not loaded: it fails on a CUDA build where there is no CUDA
# toolkit, as after `pip install torch` on a laptop, and it rewrites the CUDA flags.
if(NOT ATGUARD_TORCH_CONFIG)
  execute_process(
    COMMAND python3 -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE atguard_python_torch OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_file(ATGUARD_TORCH_CONFIG TorchConfig.cmake
    HINTS ${Torch_DIR} ${CMAKE_PREFIX_PATH} ENV CMAKE_PREFIX_PATH
    PATHS ${atguard_python_torch}
    PATH_SUFFIXES share/cmake/Torch Torch
    NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH)
endif()
if(NOT ATGUARD_TORCH_CONFIG)
  message(FATAL_ERROR "atguard: no LibTorch found. Add its folder to CMAKE_PREFIX_PATH, "
                      "or activate a Python that has torch.")
endif()
get_filename_component(ATGUARD_TORCH_ROOT "${ATGUARD_TORCH_CONFIG}/../../../.." ABSOLUTE)
file(READ "${ATGUARD_TORCH_ROOT}/share/cmake/Torch/TorchConfigVersion.cmake" ATGUARD_TORCH_VERSION)
string(REGEX MATCH "[0-9]+\\.[0-9]+" ATGUARD_TORCH_VERSION "${ATGUARD_TORCH_VERSION}")
set(ATGUARD_TORCH_HAS_CUDA OFF)
if(EXISTS "${ATGUARD_TORCH_ROOT}/lib/libtorch_cuda.so")
  set(ATGUARD_TORCH_HAS_CUDA ON)
endif()

if(NOT TARGET atguard::libtorch)
  set(atguard_torch_lib "${ATGUARD_TORCH_ROOT}/lib")
  add_library(atguard::libtorch_cpu INTERFACE IMPORTED GLOBAL)
  # LibTorch's folder also holds other projects' headers, fmt among them, which must not hide a
  # program's own. So its own headers come first, through links, and the folder itself last.
  set(atguard_torch_view "${CMAKE_BINARY_DIR}/libtorch/include")
  file(MAKE_DIRECTORY "${atguard_torch_view}")
  foreach(atguard_part ATen c10 caffe2 torch)
    file(CREATE_LINK "${ATGUARD_TORCH_ROOT}/include/${atguard_part}" "${atguard_torch_view}/${atguard_part}" SYMBOLIC)
  endforeach()
  target_include_directories(atguard::libtorch_cpu INTERFACE
    "${atguard_torch_view}" "${ATGUARD_TORCH_ROOT}/include/torch/csrc/api/include")
  target_compile_options(atguard::libtorch_cpu INTERFACE
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>-idirafter${ATGUARD_TORCH_ROOT}/include")
  target_link_libraries(atguard::libtorch_cpu INTERFACE
    "${atguard_torch_lib}/libtorch_cpu.so" "${atguard_torch_lib}/libc10.so")
  # A conda LibTorch needs the newer libstdc++ that lies beside it.
  target_link_directories(atguard::libtorch_cpu INTERFACE "${atguard_torch_lib}")

  # libtorch.so loads libtorch_cuda.so, of which a program names no symbol. As link options these
  # come before atguard, so the loader has found them and their CUDA runtime, wherever they are on
  # this machine, by the time that atguard needs them.
  add_library(atguard::libtorch INTERFACE IMPORTED GLOBAL)
  target_link_libraries(atguard::libtorch INTERFACE atguard::libtorch_cpu)
  set(atguard_torch_kept "${atguard_torch_lib}/libtorch.so")
  if(ATGUARD_TORCH_HAS_CUDA)
    string(APPEND atguard_torch_kept ",${atguard_torch_lib}/libc10_cuda.so")
    target_link_libraries(atguard::libtorch INTERFACE "${atguard_torch_lib}/libtorch_cuda.so")
    # A wheel needs the NVIDIA libraries that came with it. The linker would prefer the toolkit's,
    # which may be older, for a program that also links the toolkit.
    file(GLOB atguard_wheel_libs "${ATGUARD_TORCH_ROOT}/../nvidia/*/lib")
    list(TRANSFORM atguard_wheel_libs PREPEND "LINKER:-rpath-link,")
    target_link_options(atguard::libtorch INTERFACE ${atguard_wheel_libs})
  endif()
  target_link_options(atguard::libtorch INTERFACE
    "LINKER:--push-state,--no-as-needed,${atguard_torch_kept},--pop-state")
endif()
