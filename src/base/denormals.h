// Many processors take a hundred times longer over a product with a denormal number, and weight
// decay leaves whole filters of them in trained networks. So float32 convolutions and matrix
// products treat them as zero. Everything else, the caller's code included, keeps its mode.
#pragma once

#include <cstdint>

namespace mxnet {

// For a scope, the calling thread reads and writes denormal numbers as zero.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  uint64_t before_;
};

// The same for each thread of the caller's OpenMP team, around a library that uses the team.
class FlushDenormalsInTeam {
 public:
  FlushDenormalsInTeam();
  FlushDenormalsInTeam(const FlushDenormalsInTeam&) = delete;
  FlushDenormalsInTeam& operator=(const FlushDenormalsInTeam&) = delete;
  ~FlushDenormalsInTeam();

 private:
  uint64_t before_;
  bool has_team_;
};

}  // namespace mxnet
