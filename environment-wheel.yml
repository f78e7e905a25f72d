# What makes the wheel self-contained. `./run wheel` creates this environment on first use.
name: mxweave-wheel
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - auditwheel >=6.4,<7
  - patchelf >=0.18
  - pyelftools
  - wheel
