# One program holds every target. In the sanitized build its main is libFuzzer's, and in any other
# one that replays files.
file(GLOB sources CONFIGURE_DEPENDS *.cc targets/*.cc)
if(MXWEAVE_SANITIZE)
  list(FILTER sources EXCLUDE REGEX "/replay.cc$")
endif()
# The plugin that has this is only ever loaded to reach a server.
add_executable(fuzzer EXCLUDE_FROM_ALL ${sources} ${PROJECT_SOURCE_DIR}/src/base/curl/wire_text.cc)
target_include_directories(fuzzer PRIVATE .)
target_link_libraries(fuzzer PRIVATE
  mxnet dmlc::dmlc nlohmann_json::nlohmann_json Deflate::Deflate)
if(NOT MXWEAVE_SANITIZE)
  target_compile_options(fuzzer PRIVATE -O0) # It compiles for longer than it runs.
  return()
endif()
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
# What a mutation does is no coverage, and runs several times as fast unwatched.
set_source_files_properties(mutation.cc symbol_mutation.cc PROPERTIES
  COMPILE_OPTIONS -fno-sanitize=undefined,fuzzer-no-link)

# libFuzzer for Python to preload. The one inside Atheris would lose its coverage to the stand-ins
# that AddressSanitizer's runtime defines.
set(archive ${sanitizer_folder}/libclang_rt.fuzzer_no_main-x86_64.a)
file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(fuzzer_engine MODULE EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
target_link_libraries(fuzzer_engine PRIVATE
  "$<LINK_LIBRARY:WHOLE_ARCHIVE,${archive}>" Threads::Threads)
