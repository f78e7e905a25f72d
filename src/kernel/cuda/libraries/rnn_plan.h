// cuDNN's description of a pass: one layer in one direction, over sequences of one length.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "kernel/cuda/libraries/cudnn.h"
#include "kernel/rnn.h"

namespace mxnet::cuda {

class RnnPlan {
 public:
  // The input's matrix, the state's, and then their biases.
  using Parts = std::array<void*, 4>;

  // From the current device's cache.
  static std::shared_ptr<const RnnPlan> For(const RnnPass& pass, DType dtype);
  RnnPlan(const RnnPass& pass, DType dtype);

  cudnnRNNDescriptor_t network() const { return network_.get(); }
  cudnnRNNDataDescriptor_t input() const { return input_.get(); }
  cudnnRNNDataDescriptor_t output() const { return output_.get(); }
  cudnnTensorDescriptor_t state() const { return state_.get(); }

  int64_t weight_bytes() const { return static_cast<int64_t>(weight_bytes_); }
  int64_t workspace_bytes(cudnnForwardMode_t mode) const { return workspace_bytes_.at(mode); }
  // What training leaves for the gradient.
  int64_t reserve_bytes() const { return static_cast<int64_t>(reserve_bytes_); }

  // To and from the one block in which cuDNN takes weights and gives their gradients.
  storage::Buffer Pack(const Parts& parts) const;
  void Unpack(const storage::Buffer& packed, const Parts& parts) const;

 private:
  using Sequences = Owned<cudnnRNNDataDescriptor_t, cudnnDestroyRNNDataDescriptor>;

  // Bytes that lie together both in a part and in the block.
  struct Piece {
    int64_t in_part;
    int64_t in_block;
    int64_t bytes;
  };

  static Sequences Describe(const RnnPass& pass, DType dtype, int64_t size);
  void FindPieces(const RnnPass& pass, DType dtype);

  Owned<cudnnDropoutDescriptor_t, cudnnDestroyDropoutDescriptor> no_dropout_;
  Owned<cudnnRNNDescriptor_t, cudnnDestroyRNNDescriptor> network_;
  Sequences input_;
  Sequences output_;
  TensorDescriptor state_;
  size_t weight_bytes_ = 0;
  size_t reserve_bytes_ = 0;
  std::array<int64_t, 2> workspace_bytes_ = {};
  std::array<std::vector<Piece>, 4> pieces_;
  bool has_gaps_ = false;
};

}  // namespace mxnet::cuda
