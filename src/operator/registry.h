// The one registry of operators. A family's source file ends with
//
//   const OperatorFamily kFamily([] {
//     Register<ClipParams>("clip", "Limits values to a range.")
//         .Inputs({{"data", "The values."}})
//         .InferShape(SameShapes)
//         .Compute(ClipKernel)
//         .Gradient({.inputs = {0}}, ClipGradient);
//   });
//
// Names and docs are borrowed, so they must be literals.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>

#include "operator/op.h"

namespace mxnet {

// By name or alias.
const Op* FindOp(std::string_view name);
const Op& GetOp(std::string_view name);
std::span<const Op* const> AllOps();

class OpDefinition {
 public:
  explicit OpDefinition(Op& op) : op_(op) {}

  OpDefinition& Aliases(std::initializer_list<std::string_view> names);

  // Every input that the operator can take. With `count`, the parameters pick the first few.
  OpDefinition& Inputs(std::initializer_list<InputInfo> inputs, FCount count = nullptr);
  // Any number of inputs. Front ends put their number in the parameter `count_field`, if any.
  OpDefinition& VariadicInputs(InputInfo input, std::string_view count_field = "num_args");
  // By default there is one, named "output". Outputs past `num_visible` are hidden: they are the
  // state of one call, such as a dropout mask, and only the gradient rule sees them. If `count`
  // gives more outputs than names, they are numbered after the first name, less any final 0.
  OpDefinition& Outputs(std::initializer_list<std::string_view> names, FCount num_visible = nullptr,
                        FCount count = nullptr);
  // For names that depend on the parameters.
  OpDefinition& Names(FName input, FName output);
  OpDefinition& TakesSubgraphs(int count);

  // Required. The place to check inputs against each other, so that errors come at the call.
  OpDefinition& InferShape(FInferShape infer);
  // By default SameTypes.
  OpDefinition& InferType(FInferType infer);
  // For calls with a sparse input: the outputs' storage types, and what computes them. By default
  // such a call falls back to dense copies, with a warning.
  OpDefinition& InferStorageType(FInferStorageType infer);
  // Dense inputs may give a sparse output, so that rule is asked about every call.
  OpDefinition& MakesSparse();

  // An operator needs one of Compute, Compose, Drive and View.
  OpDefinition& Compute(FCompute compute);
  // The kernel just given reaches values only through OnDevice and Map, so it also runs on a GPU.
  // That is the one from Compute or, if there is none, the last from ComputeEx.
  OpDefinition& Portable(const GpuTraits& traits = {});
  // Written with other operators, which also give it a gradient.
  OpDefinition& Compose(FCompose compose);
  // Runs on the caller's thread, and calls other operators on arrays, which also give it a
  // gradient. It may wait for values, so its outputs' shapes may depend on them. A graph runs in
  // stages around it. Its outputs share memory with nothing.
  OpDefinition& Drive(FDrive drive);
  // That function serves only the calls for which this holds, which must never change in a process.
  OpDefinition& DrivesIf(FHolds condition);
  // That function takes sparse inputs as they are, and not dense copies.
  OpDefinition& DrivesSparse();
  // The output is input 0 with the inferred shape. A plan shares the memory, and a direct call
  // copies. The gradient comes with it.
  OpDefinition& View();
  // On a CPU, runs in place of FCompute for the calls that it accepts. The first one attached is
  // asked first.
  OpDefinition& ComputeEx(FAccepts accepts, FComputeEx compute);
  // The kernels never see 16-bit floats, but float32 copies of them, which are narrowed afterwards.
  OpDefinition& WidenHalves();
  // By default, the number of elements in all inputs and outputs.
  OpDefinition& Work(FWork work);

  OpDefinition& ResourceRequest(FResourceRequest request);
  // Overrides ResourceRequest, for needs that depend on which kernel runs.
  OpDefinition& ResourceRequestEx(FResourceRequestEx request);
  OpDefinition& MutateInputs(FMutateInputs inputs);
  // Outside training the inputs are only read, so that many calls can share them.
  OpDefinition& MutateInputsInTraining(FMutateInputs inputs);
  OpDefinition& InplaceOption(FInplaceOption inputs);

  // Without a Gradient or StopGradient, differentiating through a kernel is an error.
  OpDefinition& Gradient(Saves saves, FGradient rule);
  OpDefinition& Gradient(FSaves saves, FGradient rule);
  // Asked first, where an input, an output or an arriving gradient is sparse. It may read what the
  // dense rule saves.
  OpDefinition& SparseGradient(FSparseGradient rule);
  // The outputs count as constants.
  OpDefinition& StopGradient();

  OpDefinition& ChannelsLast(FChannelsLast rewrite);
  // Each element of the output depends on the same element of each input, after broadcasting, and
  // the kernel reads it before it writes. So the operator works in place, and in any layout.
  OpDefinition& Elementwise();

  // What mixed precision does to the inputs. By default it widens them until they agree.
  OpDefinition& MixedPrecision(Precision precision, Slots inputs = Slots::All());
  OpDefinition& MixedPrecision(FPrecision rule);
  // The backward pass would go wrong under a loss scale: it makes gradients of its own, which lack
  // the scale, or it applies the scaled ones.
  OpDefinition& DefeatsLossScaling();

 private:
  Op& op_;
};

// Common resource requests.
inline Resources NeedsScratch(const OpAttrs& /*attrs*/) { return {.scratch = true}; }
inline Resources NeedsRandom(const OpAttrs& /*attrs*/) { return {.random = true}; }
inline Resources ScratchForComputeEx(const OpAttrs& /*attrs*/, DeviceType /*device*/,
                                     DispatchMode mode) {
  return {.scratch = mode == DispatchMode::kComputeEx};
}

// Lists a function that registers operators. All of them run when the registry is first used.
struct OperatorFamily {
  explicit OperatorFamily(void (*define)()) noexcept;
};

// Lists a function that attaches a back end's kernels. These run after every OperatorFamily.
struct KernelFamily {
  explicit KernelFamily(void (*attach)()) noexcept;
};

// For a KernelFamily: an operator that is already registered.
OpDefinition Extend(std::string_view name);

// For Register.
Op& AddOp(std::string_view name, std::string_view doc);

inline OpDefinition Register(std::string_view name, std::string_view doc) {
  return OpDefinition(AddOp(name, doc));
}

// If `Params` has a member `void Check() const`, it runs after parsing, to refuse bad values.
// With a member `void TakeOtherKeys(const Attrs&)`, it gets the keys that are not among its fields.
template <class Params>
OpDefinition Register(std::string_view name, std::string_view doc) {
  Op& op = AddOp(name, doc);
  Fields<Params> fields(op.fields);
  Params::Declare(fields);
  op.params_type = &typeid(Params);
  op.make_params = [](const void* defaults) -> std::shared_ptr<void> {
    return std::make_shared<Params>(defaults != nullptr ? *static_cast<const Params*>(defaults)
                                                        : Params{});
  };
  if constexpr (requires(const Params& params) { params.Check(); }) {
    op.check_params = [](const void* params) { static_cast<const Params*>(params)->Check(); };
  }
  if constexpr (requires(Params& params) { params.TakeOtherKeys(Attrs()); }) {
    op.take_other_keys = [](void* params, const Attrs& others) {
      static_cast<Params*>(params)->TakeOtherKeys(others);
    };
  }
  return OpDefinition(op);
}

}  // namespace mxnet
