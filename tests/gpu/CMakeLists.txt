# The CUDA plugin once more, on a simulated GPU: its own object files and the real NVRTC, with
# stand-ins for the CUDA runtime (simulator/) and for NVIDIA's other libraries (libraries/).
add_subdirectory(simulator)

file(GLOB stand_ins CONFIGURE_DEPENDS libraries/*.cc)
add_library(simulated_cuda SHARED EXCLUDE_FROM_ALL ${stand_ins})
target_link_libraries(simulated_cuda PRIVATE cuda_host_code gpu_simulator)
target_link_options(simulated_cuda PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions)
set_target_properties(simulated_cuda PROPERTIES OUTPUT_NAME mxnet_cuda)
set_source_files_properties(libraries/cudnn_mirror.cc PROPERTIES COMPILE_DEFINITIONS
  "CUDNN_LIBRARY=\"${cuDNN_LIBRARY}\";CUBLAS_LT_LIBRARY=\"${CUDA_cublasLt_LIBRARY}\"")
add_custom_target(simulated_plugin DEPENDS simulated_cuda)

# So is the NCCL plugin, with a stand-in (nccl/) that reaches the other ranks' simulated GPUs.
if(NCCL_FOUND)
  file(GLOB nccl_sources CONFIGURE_DEPENDS nccl/*.cc ${PROJECT_SOURCE_DIR}/src/*/nccl/*.cc)
  add_library(simulated_nccl MODULE EXCLUDE_FROM_ALL ${nccl_sources})
  target_include_directories(simulated_nccl PRIVATE .)
  target_include_directories(simulated_nccl SYSTEM PRIVATE
    ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(simulated_nccl PRIVATE mxnet simulated_cuda)
  target_link_options(simulated_nccl PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic-functions)
  set_target_properties(simulated_nccl PROPERTIES OUTPUT_NAME mxnet_nccl)
  add_dependencies(simulated_plugin simulated_nccl)
endif()
