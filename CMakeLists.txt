cmake_minimum_required(VERSION 3.28)
project(mxweave LANGUAGES CXX)

option(MXWEAVE_ONEDNN "Run convolution, pooling, normalisation and matmul on oneDNN" ON)
option(MXWEAVE_OPENCV "Decode, encode and resize images with OpenCV and libjpeg-turbo" ON)
option(MXWEAVE_CURL "Reach s3:// and http(s):// addresses with libcurl" ON)
option(MXWEAVE_MPI "Train in several processes, with Open MPI" ON)
option(MXWEAVE_CUDA "Compute on NVIDIA GPUs, with CUDA 13 and cuDNN 9" OFF)
option(MXWEAVE_NCCL "With CUDA, move values between GPUs with NCCL, if it is found" ON)
option(MXWEAVE_F16C "Convert float16 with the F16C instructions, where the processor has them" ON)
option(MXWEAVE_PYTHON "Build the Python module" ON)
option(MXWEAVE_TESTS "Build the C++ tests" ON)
option(MXWEAVE_SANITIZE "With Clang, build for AddressSanitizer, UBSan and libFuzzer" OFF)
option(MXWEAVE_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

# pip builds a copy of the sources, in a new place each time. Relative paths let ccache know them.
if(SKBUILD AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  find_program(CCACHE_PROGRAM ccache)
  if(CCACHE_PROGRAM)
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE_PROGRAM})
  endif()
endif()

include(3rdparty/dependencies.cmake)
set(no_undefined_symbols LINKER:--no-undefined)
if(MXWEAVE_SANITIZE)
  include(cmake/sanitize.cmake)
endif()

# What every one of our own targets compiles with.
add_library(mxweave_options INTERFACE)
target_include_directories(mxweave_options INTERFACE src)
target_compile_options(mxweave_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${MXWEAVE_WERROR}>:-Werror>
  # Nothing reads errno or traps after a floating-point operation, and both stop vectorisation.
  -fno-math-errno -fno-trapping-math -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^13")
  # That version warns of every reference that a temporary's method returns.
  target_compile_options(mxweave_options INTERFACE -Wno-dangling-reference)
endif()
target_link_libraries(mxweave_options INTERFACE OpenMP::OpenMP_CXX Threads::Threads)

# Sources are found by folder, so that adding an operator family is one new file.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
if(NOT MXWEAVE_ONEDNN)
  list(FILTER library_sources EXCLUDE REGEX "/src/[a-z]+/onednn/")
endif()
list(FILTER library_sources EXCLUDE REGEX "/src/[a-z]+/(opencv|curl|mpi|cuda|nccl)/|/src/c_api/")

# Only the C API sees the public headers.
file(GLOB c_api_sources CONFIGURE_DEPENDS src/c_api/*.cc)
add_library(c_api_options INTERFACE)
target_include_directories(c_api_options INTERFACE include)
target_link_libraries(c_api_options INTERFACE mxweave_options dmlc::dmlc dlpack::dlpack)
add_library(c_api OBJECT ${c_api_sources})
target_link_libraries(c_api PRIVATE c_api_options)

add_library(mxnet SHARED ${library_sources} $<TARGET_OBJECTS:c_api>)
target_link_libraries(mxnet PUBLIC mxweave_options
  PRIVATE OpenBLAS::OpenBLAS dmlc::dmlc hwy::hwy nlohmann_json::nlohmann_json
  Deflate::Deflate dlpack::dlpack ${CMAKE_DL_LIBS})
target_link_options(mxnet PRIVATE LINKER:-Bsymbolic-functions ${no_undefined_symbols})
# Its threads outlive a dlclose.
target_link_options(mxnet PRIVATE LINKER:-z,nodelete)
if(MXWEAVE_ONEDNN)
  target_link_libraries(mxnet PRIVATE DNNL::dnnl)
endif()
set_source_files_properties(src/base/features.cc PROPERTIES
  COMPILE_DEFINITIONS
  "MXWEAVE_ONEDNN=$<BOOL:${MXWEAVE_ONEDNN}>;MXWEAVE_F16C=$<BOOL:${MXWEAVE_F16C}>")

# A plugin is a library that is loaded on first use: see src/base/plugin.h.
function(finish_plugin target)
  target_link_options(${target} PRIVATE ${no_undefined_symbols})
  if(SKBUILD)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} LIBRARY DESTINATION mxnet)
  endif()
endfunction()

# A plugin from the folders called `name`.
function(add_plugin name is_wanted)
  file(GLOB sources CONFIGURE_DEPENDS src/*/${name}/*.cc)
  if(NOT is_wanted OR NOT sources)
    file(REMOVE ${CMAKE_BINARY_DIR}/libmxnet_${name}.so)
    return()
  endif()
  add_library(mxnet_${name} MODULE ${sources})
  target_link_libraries(mxnet_${name} PRIVATE mxnet ${ARGN})
  finish_plugin(mxnet_${name})
endfunction()
add_plugin(opencv ${MXWEAVE_OPENCV} opencv_core opencv_imgcodecs opencv_imgproc JPEG::JPEG PNG::PNG)
add_plugin(curl ${MXWEAVE_CURL} CURL::libcurl dmlc::dmlc)
add_plugin(mpi ${MXWEAVE_MPI} MPI::MPI_CXX)
add_plugin(nccl ${NCCL_FOUND} NCCL::NCCL CUDA::cudart)
if(MXWEAVE_CUDA)
  add_subdirectory(src/kernel/cuda)
else()
  file(REMOVE ${CMAKE_BINARY_DIR}/libmxnet_cuda.so)
endif()

if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(MXWEAVE_PYTHON)
  add_subdirectory(python)
endif()
if(MXWEAVE_TESTS)
  add_subdirectory(tests/cpp)
  add_subdirectory(tests/c)
  add_subdirectory(tests/fuzz)
endif()
if(MXWEAVE_TESTS AND MXWEAVE_CUDA)
  add_subdirectory(tests/gpu)
endif()
