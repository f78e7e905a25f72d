# What the GPU back end builds with. `./run --cuda` creates this environment beside the main one.
name: mxweave-cuda
channels:
  - conda-forge
dependencies:
  - cuda-version 13.0.*
  # The compiler without its activation package: the host compiler is the main environment's.
  - cuda-nvcc-impl
  - cuda-nvrtc-dev
  - cuda-cudart-dev
  - cuda-driver-dev
  - libcublas-dev
  - libcusparse-dev
  - libcusolver-dev
  - libcudnn-dev >=9.13,<10 # Earlier ones give wrong 3-D convolutions in bfloat16.
  - nccl >=2.27,<3
