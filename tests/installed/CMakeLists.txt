# Tests of the installed package: both C++ APIs, and the examples. The script `run` builds them.
cmake_minimum_required(VERSION 3.28)
project(installed_tests LANGUAGES CXX)

find_package(mxnet 2 QUIET)
if(mxnet_FOUND)
  message(FATAL_ERROR "The version file accepts a request for MXNet 2")
endif()
find_package(mxnet 1.9.1 EXACT REQUIRED)
find_package(GTest 1.14 CONFIG REQUIRED)
find_package(Threads REQUIRED)
# So that the compiler and clang-tidy report what they find in our headers.
set_target_properties(mxnet::mxnet PROPERTIES SYSTEM OFF)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(installed_tests ${sources})
target_compile_features(installed_tests PRIVATE cxx_std_20)
target_link_libraries(installed_tests PRIVATE mxnet::mxnet GTest::gtest_main Threads::Threads)
# A packed GoogleTest was built by a later compiler, and brings that one's C++ library to run with.
target_link_options(installed_tests PRIVATE LINKER:--allow-shlib-undefined)

# The manual's two programs, as they stand there.
set(manual ${PROJECT_SOURCE_DIR}/../../docs/cpp.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} text)
foreach(name manual_predict manual_train)
  string(REGEX MATCH "```cpp\n([^`]*)```(.*)" block "${text}")
  set(code "${CMAKE_MATCH_1}")
  set(text "${CMAKE_MATCH_2}")
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "@code@" @ONLY)
  add_executable(${name} ${PROJECT_BINARY_DIR}/${name}.cc)
  target_link_libraries(${name} PRIVATE mxnet::mxnet)
endforeach()
target_compile_features(manual_predict PRIVATE cxx_std_20)
if(text MATCHES "```cpp")
  message(FATAL_ERROR "${manual} has a third program, which nothing compiles")
endif()
