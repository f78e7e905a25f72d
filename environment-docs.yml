# What builds the manual's site. `./run docs` creates this environment on first use.
name: mxweave-docs
channels:
  - conda-forge
dependencies:
  - python 3.11.* # That of environment.yml, since the reference imports the built package.
  - numpy >=1.26,<3
  - sphinx >=8.1,<10
  - myst-parser >=4,<6
  - furo >=2024.8
