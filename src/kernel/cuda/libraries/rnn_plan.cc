#include "kernel/cuda/libraries/rnn_plan.h"

#include "base/lru_cache.h"
#include "engine/cuda/runtime.h"
#include "kernel/cuda/memory.h"

namespace mxnet::cuda {
namespace {

constexpr size_t kMaxPlans = 256;

// cuDNN's gates come in our order. With two biases its GRU is ours too: the reset gate multiplies
// the state's product and its bias.
cudnnRNNMode_t CellOf(RnnMode mode) {
  if (mode == RnnMode::kLstm) return CUDNN_LSTM;
  if (mode == RnnMode::kGru) return CUDNN_GRU;
  return mode == RnnMode::kRelu ? CUDNN_RNN_RELU : CUDNN_RNN_TANH;
}

// For float32, the default allows TF32.
cudnnMathType_t MathOf(const RnnPass& pass, DType dtype) {
  if (dtype == DType::kFloat16) return CUDNN_TENSOR_OP_MATH;
  return dtype == DType::kFloat32 && !pass.allows_tf32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;
}

std::byte* At(void* start, int64_t offset) { return static_cast<std::byte*>(start) + offset; }

}  // namespace

std::shared_ptr<const RnnPlan> RnnPlan::For(const RnnPass& pass, DType dtype) {
  CacheKey key;
  key << pass.mode << pass.steps << pass.batch << pass.input_size << pass.state_size
      << pass.allows_tf32 << dtype;
  return OfThisDevice<LruCache<const RnnPlan>>().GetOrMake(
      key, kMaxPlans, [&] { return std::make_shared<const RnnPlan>(pass, dtype); });
}

RnnPlan::RnnPlan(const RnnPass& pass, DType dtype)
    : input_(Describe(pass, dtype, pass.input_size)),
      output_(Describe(pass, dtype, pass.state_size)),
      state_(dtype, std::array<int64_t, 3>{1, pass.batch, pass.state_size}) {
  cudnnDropoutDescriptor_t dropout = nullptr;
  Check(cudnnCreateDropoutDescriptor(&dropout), "cudnnCreateDropoutDescriptor");
  no_dropout_.reset(dropout);
  Check(cudnnSetDropoutDescriptor(dropout, Cudnn(), 0, nullptr, 0, 0), "cudnnSetDropoutDescriptor");

  cudnnRNNDescriptor_t made = nullptr;
  Check(cudnnCreateRNNDescriptor(&made), "cudnnCreateRNNDescriptor");
  network_.reset(made);
  const auto size = static_cast<int32_t>(pass.state_size);
  Check(cudnnSetRNNDescriptor_v8(made, CUDNN_RNN_ALGO_STANDARD, CellOf(pass.mode),
                                 CUDNN_RNN_DOUBLE_BIAS, CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT,
                                 CudnnType(dtype), CudnnType(ComputeDType(dtype)),
                                 MathOf(pass, dtype), static_cast<int32_t>(pass.input_size), size,
                                 /*projSize=*/size, /*numLayers=*/1, dropout,
                                 CUDNN_RNN_PADDED_IO_DISABLED),
        "cudnnSetRNNDescriptor_v8");

  Check(cudnnGetRNNWeightSpaceSize(Cudnn(), made, &weight_bytes_), "cudnnGetRNNWeightSpaceSize");
  // Training comes last, since only it has a reserve.
  for (const cudnnForwardMode_t mode : {CUDNN_FWD_MODE_INFERENCE, CUDNN_FWD_MODE_TRAINING}) {
    size_t bytes = 0;
    Check(cudnnGetRNNTempSpaceSizes(Cudnn(), made, mode, input(), &bytes, &reserve_bytes_),
          "cudnnGetRNNTempSpaceSizes");
    workspace_bytes_.at(mode) = static_cast<int64_t>(bytes);
  }
  FindPieces(pass, dtype);
}

RnnPlan::Sequences RnnPlan::Describe(const RnnPass& pass, DType dtype, int64_t size) {
  cudnnRNNDataDescriptor_t made = nullptr;
  Check(cudnnCreateRNNDataDescriptor(&made), "cudnnCreateRNNDataDescriptor");
  Sequences sequences(made);
  const auto steps = static_cast<int>(pass.steps);
  const std::vector<int> lengths(pass.batch, steps);
  // With equal lengths, packed sequences are a plain (steps, batch, size) array.
  Check(cudnnSetRNNDataDescriptor(made, CudnnType(dtype), CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                                  steps, static_cast<int>(pass.batch), static_cast<int>(size),
                                  lengths.data(), nullptr),
        "cudnnSetRNNDataDescriptor");
  return sequences;
}

void RnnPlan::FindPieces(const RnnPass& pass, DType dtype) {
  const storage::Buffer block = Workspace(weight_bytes());
  int64_t total = 0;
  const auto add = [&](int part, int64_t gate, void* address, int64_t count) {
    const int64_t bytes = count * ElementSize(dtype);
    const int64_t in_block = At(address, 0) - At(block.data(), 0);
    Require(address != nullptr && in_block >= 0 && in_block + bytes <= weight_bytes(),
            "cuDNN has put a weight of the RNN outside the room for them");
    std::vector<Piece>& pieces = pieces_.at(part);
    if (gate > 0 && pieces.back().in_block + pieces.back().bytes == in_block) {
      pieces.back().bytes += bytes;
    } else {
      pieces.push_back({gate * bytes, in_block, bytes});
    }
    total += bytes;
  };
  const TensorDescriptor of_matrix;
  const TensorDescriptor of_bias;
  const int64_t gates = GateCount(pass.mode);
  for (int id = 0; id < 2 * gates; ++id) {
    void* matrix = nullptr;
    void* bias = nullptr;
    Check(cudnnGetRNNWeightParams(Cudnn(), network(), 0, weight_bytes_, block.data(), id,
                                  of_matrix.get(), &matrix, of_bias.get(), &bias),
          "cudnnGetRNNWeightParams");
    const int side = id < gates ? 0 : 1;
    add(side, id % gates, matrix,
        pass.state_size * (side == 0 ? pass.input_size : pass.state_size));
    add(2 + side, id % gates, bias, pass.state_size);
  }
  has_gaps_ = total < weight_bytes();
}

storage::Buffer RnnPlan::Pack(const Parts& parts) const {
  storage::Buffer packed = Workspace(weight_bytes());
  if (has_gaps_) gpu::Zero(packed.data(), weight_bytes());
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Piece& piece : pieces_.at(i)) {
      gpu::Copy(At(parts.at(i), piece.in_part), At(packed.data(), piece.in_block), piece.bytes);
    }
  }
  return packed;
}

void RnnPlan::Unpack(const storage::Buffer& packed, const Parts& parts) const {
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const Piece& piece : pieces_.at(i)) {
      gpu::Copy(At(packed.data(), piece.in_block), At(parts.at(i), piece.in_part), piece.bytes);
    }
  }
}

}  // namespace mxnet::cuda
