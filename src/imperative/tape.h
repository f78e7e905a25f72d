// The autograd tape: a graph that grows as operators run. A result owns the node that made it, and
// a node owns those of its inputs, so the tape lives exactly as long as someone can ask about it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "ndarray/ndarray.h"

namespace mxnet {

class OpAttrs;
class TapeRegion;

enum class GradReq : uint8_t { kNull, kWrite, kAdd };

// What the backward pass asks of one recorded call.
struct BackwardRequest {
  const std::shared_ptr<TapeNode>& node;
  std::span<const NDArray> output_grads;  // Null where no gradient arrived, but never all null.
  std::span<const bool> needs;            // For each input.
  // For each input, null or the array where its gradient will end up. To write there saves a copy.
  std::span<const NDArray> destinations;
};

// How to differentiate one recorded call. It holds the values that it saved, detached.
class TapeFunction {
 public:
  virtual ~TapeFunction() = default;
  // A gradient for each input, or null for zeros. If the thread is recording, the results must be
  // on the tape themselves, for a higher order.
  virtual NDArrays Backward(const BackwardRequest& request) = 0;
};

// Takes a variable's gradient in place of a buffer, as soon as a backward pass has all of it.
class GradientSink {
 public:
  virtual ~GradientSink() = default;
  // A pass tells each sink that it will reach, before it gives any of them a gradient.
  virtual void Expect() = 0;
  // `grad` is null for zeros, and must not be changed. The rest of the pass is computed only once
  // the result, if it is not null, is ready: so gradients cannot pile up faster than they go.
  virtual NDArray Receive(const NDArray& grad) = 0;
};

struct TapeNode {
  enum class Kind : uint8_t {
    kVariable,
    kCall,
    kBarrier,   // No gradient passes, but the variables behind it are still told so.
    kReleased,  // A backward pass went through, and let go of the inputs and the saved values.
  };

  TapeNode() = default;
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;
  ~TapeNode();  // Without recursion, because a tape may be longer than the stack allows.

  void Release();

  Kind kind = Kind::kVariable;
  SmallVector<TapeEntry, 3> inputs;  // Null for an input that is a constant.
  Specs outputs;
  SmallVector<Context, 3> contexts;  // Of each output.
  std::unique_ptr<TapeFunction> function;
  std::shared_ptr<const OpAttrs> op;  // Null unless the call was of a single operator.
  std::shared_ptr<TapeRegion> region;

  // For a variable.
  NDArray grad;  // Null if there is a sink.
  std::unique_ptr<GradientSink> sink;
  GradReq grad_req = GradReq::kNull;
  bool has_fresh_grad = false;  // Set by each backward pass; an optimizer clears it.
};

// Whether the array is a variable, or a recorded result that can still be differentiated.
bool IsTracked(const NDArray& array);
// Whether a call on these inputs must be recorded now.
bool ShouldRecord(std::span<const NDArray> inputs);

// Makes `array` a variable, whose gradient goes to `grad`. Its history, if any, is forgotten.
void MarkVariable(NDArray& array, const NDArray& grad, GradReq req);

// Puts `outputs` on the tape. A null `function` makes a barrier.
void Record(std::unique_ptr<TapeFunction> function, std::span<const NDArray> inputs,
            std::span<NDArray> outputs);

// Ties `outputs` to `inputs` with gradients of zero, beside whatever history they have. A variable
// that one call of a graph did not use must still have its old gradient overwritten.
void RecordUnused(std::span<const NDArray> inputs, std::span<NDArray> outputs);

// A saved value with its place on the tape again.
NDArray Reattached(const NDArray& saved, TapeEntry entry);

}  // namespace mxnet
