# What `cmake --install` gives programs in C and C++: docs/cpp.md. The prefix may be chosen when
# installing, and moved afterwards.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(api_level 1.9.1)

# The typed function of each operator, from the registry of the library that was just built.
set(operator_header ${PROJECT_BINARY_DIR}/include/mxnet-cpp/op.h)
add_executable(generate_cpp_operators tools/generate_cpp_operators.cc)
target_include_directories(generate_cpp_operators PRIVATE include)
target_link_libraries(generate_cpp_operators PRIVATE mxnet)
add_custom_command(OUTPUT ${operator_header}
  COMMAND generate_cpp_operators ${operator_header}
  DEPENDS generate_cpp_operators mxnet
  COMMENT "Generating mxnet-cpp/op.h" VERBATIM)
add_custom_target(cpp_operators ALL DEPENDS ${operator_header})

install(DIRECTORY include/ TYPE INCLUDE)
install(FILES ${operator_header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/mxnet-cpp)
install(FILES LICENSE 3rdparty/NOTICE.md TYPE DOC)

# The library looks for its plugins beside itself. All find the dependencies where the build did.
# The build has the same run path, or CMake would pad it with entries that mean the working folder.
foreach(target mxnet mxnet_opencv mxnet_curl mxnet_mpi mxnet_cuda mxnet_nccl)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES
      INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()

# A process has one C++ runtime, the first that is found, and the library needs one as new as its
# compiler's. If that is not the system's, a program from an older compiler is told where it is.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
set(runtime_options "")
if(IS_ABSOLUTE "${runtime}")
  file(REAL_PATH ${runtime} runtime)
  cmake_path(GET runtime PARENT_PATH runtime_folder)
  if(NOT runtime_folder MATCHES "^(/usr)?/lib")
    set(runtime_options -Wl,-rpath,${runtime_folder} -Wl,--allow-shlib-undefined)
  endif()
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mxnet)
set(staging ${PROJECT_BINARY_DIR}/package)
configure_package_config_file(cmake/mxnetConfig.cmake.in ${staging}/mxnetConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(${staging}/mxnetConfigVersion.cmake
  VERSION ${api_level} COMPATIBILITY SameMajorVersion)
install(FILES ${staging}/mxnetConfig.cmake ${staging}/mxnetConfigVersion.cmake
  DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_library
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN runtime_options " " runtime_flags)
configure_file(cmake/mxnet.pc.in ${staging}/mxnet.pc @ONLY)
install(FILES ${staging}/mxnet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
