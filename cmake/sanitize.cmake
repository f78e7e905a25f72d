# A build in which any bad access or undefined behaviour ends the process with a report.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "MXWEAVE_SANITIZE needs Clang; ./run --sanitize sets that up")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only") # With assertions.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
  -fno-omit-frame-pointer -Wno-pass-failed) # Instrumented loops are not vectorised.
# The shared runtime, which Python can preload.
add_link_options(-fsanitize=address,undefined -shared-libasan)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-x86_64.so
  OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET sanitizer_runtime PARENT_PATH sanitizer_folder)
list(APPEND CMAKE_BUILD_RPATH ${sanitizer_folder})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON) # So that a fuzzer can run from a copy.
set(no_undefined_symbols) # A fuzzer's program defines some.
add_link_options(LINKER:--allow-shlib-undefined) # The linker looks for theirs only in its sysroot.
