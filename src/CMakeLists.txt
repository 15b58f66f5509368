# fmt is used header-only. Some LibTorch packages bring a copy, which then comes first on the path.
find_path(ATGUARD_FMT_INCLUDE fmt/format.h HINTS "${ATGUARD_TORCH_ROOT}/include")
if(NOT ATGUARD_FMT_INCLUDE)
  FetchContent_Declare(atguard_fmt SOURCE_SUBDIR include
    URL https://github.com/fmtlib/fmt/archive/refs/tags/11.2.0.tar.gz)
  FetchContent_MakeAvailable(atguard_fmt)
  set(ATGUARD_FMT_INCLUDE "${atguard_fmt_SOURCE_DIR}/include")
endif()
# Debian's GCC keeps libbacktrace among its own files.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-libgcc-file-name OUTPUT_VARIABLE libgcc)
cmake_path(GET libgcc PARENT_PATH gcc_dir)
find_library(ATGUARD_BACKTRACE_LIBRARY backtrace HINTS "${gcc_dir}" REQUIRED)
find_path(ATGUARD_BACKTRACE_INCLUDE backtrace.h HINTS "${gcc_dir}/include" REQUIRED)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/*.h")
file(GLOB sources CONFIGURE_DEPENDS
  auto/auto.cpp checked/*.cpp cpu/*.cpp device/*.cpp diagnosis/*.cpp guard/*.cpp hooks/*.cpp
  plan/*.cpp queue/*.cpp rules/*.cpp runtime/*.cpp)

add_library(atguard SHARED ${sources})
atguard_library(atguard atguard)
atguard_unify(atguard ${sources})
# These two are mostly loops, and take long enough to be worth a core each.
set_source_files_properties(cpu/arithmetic.cpp cpu/copies.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(atguard PUBLIC FILE_SET HEADERS BASE_DIRS "${PROJECT_SOURCE_DIR}/include" FILES ${headers})
# Adds a target that compiles each public header alone: all_verify_interface_header_sets.
set_target_properties(atguard PROPERTIES VERIFY_INTERFACE_HEADER_SETS ${PROJECT_IS_TOP_LEVEL})
target_compile_features(atguard PUBLIC cxx_std_20)
target_compile_definitions(atguard PRIVATE
  AT_PER_OPERATOR_HEADERS FMT_HEADER_ONLY ATGUARD_TORCH_HAS_CUDA=$<BOOL:${ATGUARD_TORCH_HAS_CUDA}>)
target_include_directories(atguard SYSTEM PRIVATE "${ATGUARD_FMT_INCLUDE}")
target_compile_options(atguard PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-idirafter${ATGUARD_BACKTRACE_INCLUDE};-fno-plt>")
# The library itself leaves libtorch_cuda.so alone, so that cuda_status() can miss it.
target_link_libraries(atguard
  INTERFACE atguard::libtorch
  PRIVATE atguard::libtorch_cpu "${ATGUARD_BACKTRACE_LIBRARY}" ${CMAKE_DL_LIBS})

if(ATGUARD_CUDA)
  add_library(atguard_kernels OBJECT ../cuda/launch.cu)
  target_include_directories(atguard_kernels PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(atguard_kernels PRIVATE atguard::libtorch_cpu)
  target_compile_options(atguard_kernels PRIVATE -Xcompiler=-Wall,-Wextra)
  set_target_properties(atguard_kernels PROPERTIES
    CUDA_STANDARD 17 POSITION_INDEPENDENT_CODE ON CUDA_VISIBILITY_PRESET hidden)
  target_sources(atguard PRIVATE ../cuda/backend.cpp $<TARGET_OBJECTS:atguard_kernels>)
  target_link_libraries(atguard PRIVATE CUDA::cudart "${ATGUARD_TORCH_ROOT}/lib/libc10_cuda.so")
  set_target_properties(atguard PROPERTIES CUDA_RUNTIME_LIBRARY None)
endif()

add_library(atguard_auto SHARED auto/load.cpp)
atguard_library(atguard_auto auto)
atguard_keep_linked(atguard_auto auto)
add_dependencies(atguard_auto atguard)
target_compile_definitions(atguard_auto PRIVATE ATGUARD_CUDA=$<BOOL:${ATGUARD_CUDA}>)
target_compile_options(atguard_auto PRIVATE -fno-exceptions)
target_link_options(atguard_auto PRIVATE LINKER:--as-needed)
target_include_directories(atguard_auto PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
# A program gets atguard's headers and library, but only the C++ standard that LibTorch asks for.
target_link_libraries(atguard_auto
  PRIVATE ${CMAKE_DL_LIBS} INTERFACE $<LINK_ONLY:atguard::atguard> atguard::libtorch)
file(READ "${ATGUARD_TORCH_CONFIG}" torch_config)
if(torch_config MATCHES "CXX_STANDARD ([0-9]+)")
  target_compile_features(atguard_auto INTERFACE cxx_std_${CMAKE_MATCH_1})
endif()

add_subdirectory(rehearsal)
