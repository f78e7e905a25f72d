// Float32 matrix products whose right operand is packed once and used many times.
#pragma once

#include <cstdint>

#include "kernel/cpu/matmul.h"
#include "kernel/packed_weights.h"
#include "storage/scratch.h"

namespace mxnet::tiled {

// No matrix may be empty.
class PackedMatrix {
 public:
  PackedMatrix(cpu::MatrixView<const float> matrix, Scratch scratch);
  // A two-dimensional weight or its transpose. The copy may come from the cache.
  PackedMatrix(Weight weight, bool is_transposed, Scratch scratch);

  // result = left * this, or result += left * this. The result is row-major. Each call with few
  // rows gives a thread the same panels, which so stay in its cache if they fit.
  void Multiply(cpu::MatrixView<const float> left, cpu::MatrixView<float> result,
                bool accumulates) const;

 private:
  struct Range {
    int64_t begin;
    int64_t end;
  };

  PackedMatrix(int64_t depth, int64_t columns, Scratch scratch);

  // The first column of a panel. The panels differ in width by one vector at most.
  int64_t First(int64_t panel) const { return panel * vectors_ / panels_ * lanes_; }
  int64_t Stride(int64_t panel) const { return First(panel + 1) - First(panel); }
  int64_t Width(int64_t panel) const;

  PackedCopy Pack(cpu::MatrixView<const float> matrix) const;
  void MultiplyPart(cpu::MatrixView<const float> left, cpu::MatrixView<float> result,
                    bool accumulates, Range panels) const;

  int64_t depth_;
  int64_t columns_;
  int64_t lanes_;
  int64_t vectors_;
  int64_t panels_;
  Scratch scratch_;
  PackedCopy values_;
};

}  // namespace mxnet::tiled
