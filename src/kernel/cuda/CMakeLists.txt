# The CUDA plugin. Its host code is an object library, which the tests link a second time, to a
# simulated GPU. Our own kernels are compiled at run time, so nvcc sees only the calls of CUB.
set(source_root ${PROJECT_SOURCE_DIR}/src)

file(GLOB device_headers CONFIGURE_DEPENDS ${source_root}/kernel/math/*.h device/*.cuh)
add_custom_command(OUTPUT embedded_headers.cc
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${device_headers}" -DROOT=${source_root}
    -DOUTPUT=embedded_headers.cc -P ${PROJECT_SOURCE_DIR}/tools/embed_headers.cmake
  DEPENDS ${device_headers} ${PROJECT_SOURCE_DIR}/tools/embed_headers.cmake
  COMMENT "Embedding the device headers" VERBATIM)

file(GLOB host_sources CONFIGURE_DEPENDS ${source_root}/*/cuda/*.cc */*.cc)
add_library(cuda_host_code OBJECT ${host_sources} embedded_headers.cc)
target_link_libraries(cuda_host_code PUBLIC mxnet CUDA::nvrtc)
target_include_directories(cuda_host_code SYSTEM PUBLIC ${cuDNN_INCLUDE_DIR})

# Apart, because nvcc does not take the host compiler's options.
add_library(cub_calls OBJECT libraries/cub_calls.cu)
target_include_directories(cub_calls PRIVATE ${source_root})
set_target_properties(cub_calls PROPERTIES CUDA_STANDARD 17)

add_library(mxnet_cuda MODULE)
target_link_libraries(mxnet_cuda PRIVATE cuda_host_code cub_calls CUDA::cudart
  CUDA::cublas CUDA::cublasLt CUDA::cusparse CUDA::cusolver cuDNN::cuDNN)
set_target_properties(mxnet_cuda PROPERTIES
  LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
finish_plugin(mxnet_cuda)
