# The C API is compiled again under AddressSanitizer, and takes the place of the library's copy.
# The sanitizer also sees every allocation and bulk copy that the rest of the library makes.
enable_language(C)
file(GLOB test_sources CONFIGURE_DEPENDS *.c)
add_library(sanitized_c_api OBJECT EXCLUDE_FROM_ALL ${c_api_sources})
target_link_libraries(sanitized_c_api PRIVATE c_api_options)
set_target_properties(sanitized_c_api PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(c_tests EXCLUDE_FROM_ALL ${test_sources})
set_target_properties(c_tests PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
target_compile_definitions(c_tests PRIVATE _GNU_SOURCE)
target_link_libraries(c_tests PRIVATE sanitized_c_api c_api_options mxnet m)
target_link_options(c_tests PRIVATE -fsanitize=address,undefined)
foreach(target sanitized_c_api c_tests)
  target_compile_options(${target} PRIVATE
    -fsanitize=address,undefined -fno-sanitize-recover=all -O0 -g1)
endforeach()
