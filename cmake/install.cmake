include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/plica)
set_target_properties(plica PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

configure_file(cmake/plicaConfig.cmake.in plicaConfig.cmake @ONLY)
write_basic_package_version_file(plicaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

add_library(plica_math INTERFACE)
add_library(plica::math ALIAS plica_math)
set_target_properties(plica_math PROPERTIES EXPORT_NAME math)
target_compile_features(plica_math INTERFACE cxx_std_17)
target_include_directories(plica_math INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

install(TARGETS plica plica_math EXPORT plicaTargets)
install(DIRECTORY include/plica TYPE INCLUDE)
install(EXPORT plicaTargets NAMESPACE plica:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/plicaConfig.cmake ${PROJECT_BINARY_DIR}/plicaConfigVersion.cmake
  DESTINATION ${package_folder})
