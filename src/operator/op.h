// The operator contract: all that the runtimes know of an operator. docs/adding-an-operator.md has
// a worked example. Any callback may throw an Error; the caller puts the operator's name before it.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "base/context.h"
#include "base/error.h"
#include "ndarray/tensor.h"
#include "operator/params.h"
#include "storage/random.h"
#include "storage/scratch.h"

namespace mxnet {

class CachedGraph;
class ChannelsLastCall;
class CompositionCall;
class GradientCall;
class NDArray;
struct Op;
struct StorageForm;
template <class Value>
class Inference;

using ShapeInference = Inference<Shape>;
using TypeInference = Inference<DType>;
using Indices = SmallVector<int, 6>;
// The bodies of a control-flow operator. Only the executor looks inside them.
using Subgraphs = std::vector<std::shared_ptr<const CachedGraph>>;

// An operator with its parameters parsed. Immutable, and shared by graphs, tapes and queued calls.
class OpAttrs {
 public:
  // Use ParseOp, which also names the operator in errors.
  OpAttrs(const Op& op, Attrs text, Subgraphs subgraphs = {});

  const Op& op() const { return *op_; }
  // As they were given, without the defaults.
  const Attrs& text() const { return text_; }
  const Subgraphs& subgraphs() const { return subgraphs_; }
  template <class Params>
  const Params& params() const {
    return *static_cast<const Params*>(CheckedParams(typeid(Params)));
  }

  int num_inputs() const { return num_inputs_; }
  int num_outputs() const { return num_outputs_; }
  int num_visible_outputs() const { return num_visible_outputs_; }
  std::string input_name(int index) const;
  std::string output_name(int index) const;
  // In a symbol, the variables that feed these inputs are the auxiliary states.
  const Indices& mutated_inputs() const { return mutated_inputs_; }
  bool Mutates(int input, bool is_train) const;
  bool is_driven() const;

 private:
  const void* CheckedParams(const std::type_info& type) const;

  const Op* op_;
  Attrs text_;
  Subgraphs subgraphs_;
  std::shared_ptr<void> params_;
  int num_inputs_ = 0;
  int num_outputs_ = 0;
  int num_visible_outputs_ = 0;
  Indices mutated_inputs_;
};

using OpAttrsPtr = std::shared_ptr<const OpAttrs>;

// Keys of the form __key__ belong to the graph, not to the operator.
bool IsGraphKey(std::string_view key);

// Refuses unknown keys, except the graph's.
OpAttrsPtr ParseOp(const Op& op, Attrs text = {}, Subgraphs subgraphs = {});

// What every callback is given.
struct WithAttrs {
  const OpAttrs& attrs;

  template <class Params>
  const Params& params() const {
    return attrs.params<Params>();
  }
};

// A call whose shapes and types are all known, before it runs.
struct Signature : WithAttrs {
  std::span<const ArraySpec> inputs;
  std::span<const ArraySpec> outputs;

  // Whether any input or output is.
  bool is_sparse() const;
};

// A running call. The kernel sets every element of every output, hidden ones too. No output
// overlaps an input, unless FInplaceOption allows them to be the very same memory. A call whose
// outputs are all empty is not made.
template <class Array>
struct BasicCall : WithAttrs {
  std::span<const Array> inputs;
  std::span<const Array> outputs;
  bool is_train;
  Scratch scratch;      // Usable if requested.
  RandomStream random;  // This call's own, if requested.
};

using KernelCall = BasicCall<Tensor>;
// For kernels that need more than the values: a storage type, or the version of a weight.
using KernelCallEx = BasicCall<NDArray>;

struct Resources {
  bool scratch = false;
  bool random = false;
};

enum class DispatchMode : uint8_t { kCompute, kComputeEx };

// A set of inputs or outputs.
class Slots {
 public:
  constexpr Slots() = default;
  constexpr Slots(std::initializer_list<int> indices) {
    for (const int index : indices) bits_ |= uint64_t{1} << index;
  }
  static constexpr Slots All() {
    Slots all;
    all.bits_ = UINT64_MAX;
    return all;
  }
  constexpr bool contains(int index) const {
    return ((bits_ >> (index < 63 ? index : 63)) & 1) != 0;
  }

 private:
  uint64_t bits_ = 0;
};

// The forward values that a gradient rule reads. The tape lets go of all others.
struct Saves {
  Slots inputs = {};
  Slots outputs = {};
};

using FCount = int (*)(const OpAttrs&);
using FName = std::string (*)(const OpAttrs&, int index);
// Inference is partial and runs both ways: each adds what it can, whatever is still unknown.
using FInferShape = void (*)(ShapeInference&);
using FInferType = void (*)(TypeInference&);
// Asked once the shapes and dtypes are known. It must not read the outputs' storage types.
using FInferStorageType = StorageForm (*)(const Signature&);
using FCompute = void (*)(const KernelCall&);
using FComputeEx = void (*)(const KernelCallEx&);
using FAccepts = bool (*)(const Signature&);
using FResourceRequest = Resources (*)(const OpAttrs&);
using FResourceRequestEx = Resources (*)(const OpAttrs&, DeviceType, DispatchMode);
using FMutateInputs = Indices (*)(const OpAttrs&);
// The inputs whose memory output 0 may take over, when their sizes and dtypes are the same.
using FInplaceOption = Slots;
// Roughly the count of element-wise operations that would take as long.
using FWork = int64_t (*)(const Signature&);
using FGradient = void (*)(GradientCall&);
// Returns false to leave the call to FGradient.
using FSparseGradient = bool (*)(GradientCall&);
using FSaves = Saves (*)(const OpAttrs&);
using FCompose = void (*)(CompositionCall&);
using FDrive = SmallVector<NDArray, 3> (*)(const OpAttrs&, std::span<const NDArray> inputs);
// Writes the call again on channels-last values, or returns false to leave it as it is.
using FChannelsLast = bool (*)(ChannelsLastCall&);

// Whether something holds of an operator with these parameters.
using FHolds = bool (*)(const OpAttrs&);

// What mixed precision converts a call's floating-point inputs to.
enum class Precision : uint8_t {
  kWidest,   // The widest dtype among them, so that they agree.
  kAsGiven,  // Nothing: the operator takes a mixture, or its dtypes are the point.
  kHalf,     // The chosen 16-bit dtype, in which the operator is faster and accurate enough.
  kSingle,   // float32, because 16 bits would overflow or lose too much.
};

struct PrecisionRule {
  Precision precision = Precision::kWidest;
  Slots inputs = Slots::All();  // The others, such as labels and indices, stay as they are.
};

using FPrecision = PrecisionRule (*)(const OpAttrs&);

// How a call with sparse operands is served: by a kernel, by other operators, or, with neither, by
// the dense operator on dense copies.
struct StorageForm {
  SmallVector<StorageType, 2> outputs = {};  // Those left out are dense.
  // It may find an output to be the very array of an input, where FInplaceOption allows that.
  FComputeEx compute = nullptr;
  FCompose compose = nullptr;  // Its parts give it a gradient.
  bool widens_halves = false;  // As OpDefinition::WidenHalves, for `compute`.
  bool is_portable = false;    // As OpDefinition::Portable.
};

struct InputInfo {
  std::string_view name;
  std::string_view doc;
  std::string_view initializer = {};  // The __init__ of a variable that feeds it, if it has none.
};

// A kernel that takes the calls it accepts away from FCompute.
struct SpecialKernel {
  FAccepts accepts;
  FComputeEx compute;
};

inline bool Always(const Signature& /*call*/) { return true; }

struct GpuTraits {
  FAccepts accepts =
      nullptr;                // Null for every call. It sees 16-bit floats before they are widened.
  bool takes_halves = false;  // As they are, although the operator has WidenHalves.
  // Whether the kernel waits for the device, to check values or to learn a size. Null for never.
  FAccepts waits = nullptr;
};

struct GpuKernel {
  FCompute compute = nullptr;
  FComputeEx compute_ex = nullptr;  // Runs if it is set.
  GpuTraits traits;
};

// Filled in through registry.h, which explains each member.
struct Op {
  std::string_view name;
  std::string_view doc;
  std::vector<std::string_view> aliases;

  std::vector<Field> fields;
  const std::type_info* params_type = nullptr;
  // A copy of `defaults`, or a zeroed struct if that is null.
  std::shared_ptr<void> (*make_params)(const void* defaults) = nullptr;
  void (*check_params)(const void* params) = nullptr;
  // Set if the operator takes keys beyond its fields.
  void (*take_other_keys)(void* params, const Attrs& others) = nullptr;
  std::shared_ptr<void> default_params;
  OpAttrsPtr default_attrs;  // Null if a field is required.

  std::vector<InputInfo> inputs;
  bool is_variadic = false;
  std::string_view count_field;
  FCount num_inputs = nullptr;
  std::vector<std::string_view> output_names = {"output"};
  FCount num_outputs = nullptr;
  FCount num_visible_outputs = nullptr;
  FName input_name = nullptr;
  FName output_name = nullptr;
  int num_subgraphs = 0;

  FInferShape infer_shape = nullptr;
  FInferType infer_type = nullptr;
  FInferStorageType infer_storage_type = nullptr;
  bool makes_sparse = false;

  FCompute cpu_compute = nullptr;
  std::vector<SpecialKernel> special_kernels;
  std::optional<GpuKernel> portable;
  FCompose compose = nullptr;
  FDrive drive = nullptr;
  FHolds drives_if = nullptr;
  bool drives_sparse = false;
  bool is_view = false;
  bool widens_halves = false;
  FWork work = nullptr;

  FResourceRequest resource_request = nullptr;
  FResourceRequestEx resource_request_ex = nullptr;
  FMutateInputs mutate_inputs = nullptr;
  bool mutates_only_in_training = false;
  FInplaceOption inplace;

  FGradient gradient = nullptr;
  FSparseGradient sparse_gradient = nullptr;
  Saves saves;
  FSaves saves_by_params = nullptr;
  bool stops_gradient = false;

  FChannelsLast channels_last = nullptr;

  PrecisionRule precision;
  FPrecision precision_by_params = nullptr;
  bool defeats_loss_scaling = false;
};

inline bool OpAttrs::is_driven() const {
  return op_->drive != nullptr && (op_->drives_if == nullptr || op_->drives_if(*this));
}

}  // namespace mxnet
