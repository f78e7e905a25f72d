# The CPU build and its tools. `./run` creates this environment on first use.
name: mxweave
channels:
  - conda-forge
dependencies:
  # Build
  - cxx-compiler
  - sysroot_linux-64 2.28.* # The oldest C library that the wheel runs on.
  - cmake >=3.28
  - pkg-config
  - ninja
  - ccache
  # Libraries
  - onednn >=3.6,<4 omp*
  - libopenblas >=0.3.28 *openmp*
  - openblas >=0.3.28
  - libhwy >=1.2,<2
  - nlohmann_json >=3.11,<4
  - dmlc >=0.6.dev0,<0.7
  - libopencv >=4.10,<5 headless*
  - libjpeg-turbo >=3,<4
  - libpng >=1.6,<2
  - libdeflate >=1.14,<2
  - libcurl >=8.4,<9
  - openmpi >=5,<6
  - dlpack >=1.0,<2
  # Python
  - python 3.11.* # The downstream tests need NumPy 1.23, which has no later builds.
  - numpy >=1.26,<3
  - nanobind >=2.4,<3
  - scikit-build-core >=0.10
  - tqdm
  - python-graphviz
  - onnx 1.21.* # The manual counts the node tests of this release.
  - huggingface_hub >=0.24,<2
  # Tests and linters
  - gtest >=1.14
  - pytest >=8
  - pytest-xdist
  - hypothesis
  - scipy
  - onnxruntime >=1.20 *cpu* # It and safetensors are the other side of exchanged files.
  - safetensors
  - pillow # Writes the odd kinds of image that the tests read.
  - moto >=5,<6 # An S3 server for the tests, with the two packages that its server mode needs.
  - flask
  - flask-cors
  - clang-22 # For the built-in headers that clang-tidy reads, and to precompile others for it.
  - clang-format-21
  - clang-tools 22.*
  - ruff
  - mypy
