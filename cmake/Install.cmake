include(CMakePackageConfigHelpers)

set(atguard_package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/atguard")
install(TARGETS atguard atguard_auto atguard_rehearsal EXPORT atguardTargets FILE_SET HEADERS)
install(TARGETS ${ATGUARD_REHEARSAL_PARTS})
install(EXPORT atguardTargets NAMESPACE atguard:: DESTINATION "${atguard_package_dir}")
configure_file(cmake/atguardConfig.cmake.in atguardConfig.cmake @ONLY)
write_basic_package_version_file(atguardConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/LibTorch.cmake
              "${PROJECT_BINARY_DIR}/atguardConfig.cmake"
              "${PROJECT_BINARY_DIR}/atguardConfigVersion.cmake"
        DESTINATION "${atguard_package_dir}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "atguard-${PROJECT_VERSION}-torch${ATGUARD_TORCH_VERSION}")
  include(CPack)
endif()
