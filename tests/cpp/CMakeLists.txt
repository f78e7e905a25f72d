# The double of the device interface stands on this part of the simulated GPU, which needs no CUDA.
include_directories(../gpu)
set(late_work ../gpu/simulator/late_work.cc)

file(GLOB test_sources CONFIGURE_DEPENDS *.cc)
add_executable(unit_tests EXCLUDE_FROM_ALL ${test_sources} ${late_work})
target_link_libraries(unit_tests PRIVATE mxnet dmlc::dmlc GTest::gtest_main)

# The engine and what it stands on, compiled again under ThreadSanitizer. Kernels stay out, because
# the sanitizer cannot see the synchronisation inside the OpenMP runtime.
file(GLOB sanitized_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/src/base/*.cc ${PROJECT_SOURCE_DIR}/src/engine/*.cc
  ${PROJECT_SOURCE_DIR}/src/storage/*.cc engine*.cc storage*_test.cc)
list(FILTER sanitized_sources EXCLUDE REGEX "/(features|file).cc$")
add_executable(thread_sanitizer_tests EXCLUDE_FROM_ALL ${sanitized_sources} ${late_work})
target_compile_options(thread_sanitizer_tests PRIVATE -fsanitize=thread -O1 -g1)
target_link_options(thread_sanitizer_tests PRIVATE -fsanitize=thread)
target_link_libraries(thread_sanitizer_tests PRIVATE mxweave_options GTest::gtest_main
  ${CMAKE_DL_LIBS})
set_target_properties(thread_sanitizer_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
