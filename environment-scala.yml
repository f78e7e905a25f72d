# What builds and tests the Scala binding. Scala itself comes from Maven. `./run test scala` creates
# this environment on first use.
name: mxweave-scala
channels:
  - conda-forge
dependencies:
  - openjdk 25.*
  - maven >=3.9,<4
