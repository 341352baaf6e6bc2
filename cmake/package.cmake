include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/primir)
write_basic_package_version_file(primirConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT primir NAMESPACE primir:: FILE primirTargets.cmake DESTINATION ${package_folder})
install(FILES cmake/primirConfig.cmake ${PROJECT_BINARY_DIR}/primirConfigVersion.cmake DESTINATION ${package_folder})

install(DIRECTORY ${PRIMIR_GENERATED}/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/primir/core)
install(FILES tests/cpp/common/array_matchers.h tests/cpp/common/common_test.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/primir/common)
install(FILES ${PRIMIR_GENERATED}/ops.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
