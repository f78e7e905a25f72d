#include "operator/registry.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "operator/builder.h"
#include "operator/fused.h"
#include "operator/inference.h"
#include "operator/variant.h"

namespace mxnet {
namespace {

struct Registry {
  std::vector<void (*)()> operator_families;
  std::vector<void (*)()> kernel_families;
  std::deque<Op> ops;
  std::vector<const Op*> sorted;
  std::unordered_map<std::string_view, Op*> by_name;

  void AddName(std::string_view name, Op& op) {
    Require(by_name.emplace(name, &op).second, "the operator '", name, "' is registered twice");
  }
};

Registry& Unfinished() {
  static auto* const registry = new Registry();  // Never destroyed: queued calls point into it.
  return *registry;
}

Op& Registered(std::string_view name) {
  const auto found = Unfinished().by_name.find(name);
  Require(found != Unfinished().by_name.end(), "there is no operator named '", name, "' to extend");
  return *found->second;
}

void Finish(Op& op) {
  Require(op.infer_shape != nullptr, "it has no FInferShape");
  Require(op.cpu_compute != nullptr || op.compose != nullptr || op.drive != nullptr || op.is_view ||
              !op.special_kernels.empty() || op.infer_storage_type != nullptr,
          "it has no kernel");
  if (op.infer_type == nullptr) op.infer_type = SameTypes;
  if (op.make_params != nullptr) op.default_params = op.make_params(nullptr);
  for (const Field& field : op.fields) {
    if (field.default_text != nullptr) field.Parse(field.default_text, op.default_params.get());
  }
  // Calls without parameters share one parse. A Check may refuse the defaults, so it waits.
  const bool all_optional = std::ranges::all_of(
      op.fields, [](const Field& field) { return field.default_text != nullptr; });
  if (all_optional && op.check_params == nullptr && op.count_field.empty()) {
    op.default_attrs = std::make_shared<const OpAttrs>(op, Attrs());
  }
}

const Registry& Finished() {
  static const Registry& finished = []() -> Registry& {
    Registry& registry = Unfinished();
    registry.ops.clear();  // In case an earlier attempt threw.
    registry.by_name.clear();
    for (const auto define : registry.operator_families) define();
    for (const auto attach : registry.kernel_families) attach();
    for (Op& op : registry.ops) Blame(op.name, [&] { Finish(op); });
    for (const Op& op : registry.ops) {
      if (!op.name.starts_with(kFusedPrefix)) registry.sorted.push_back(&op);
    }
    std::ranges::sort(registry.sorted, {}, &Op::name);
    return registry;
  }();
  return finished;
}

void ViewGradient(GradientCall& call) {
  call.Set(0, Reshape(call.grad(), call.input_spec(0).shape));
}

}  // namespace

const Op* FindOp(std::string_view name) {
  const auto& by_name = Finished().by_name;
  const auto found = by_name.find(name);
  return found != by_name.end() && !name.starts_with(kFusedPrefix) ? found->second : nullptr;
}

const Op& GetFusedOp(std::string_view name) { return *Finished().by_name.at(name); }

const Op& GetOp(std::string_view name) {
  const Op* op = FindOp(name);
  if (op == nullptr) Fail("there is no operator named '", name, "'");
  return *op;
}

std::span<const Op* const> AllOps() { return Finished().sorted; }

OperatorFamily::OperatorFamily(void (*define)()) noexcept {
  Unfinished().operator_families.push_back(define);
}

KernelFamily::KernelFamily(void (*attach)()) noexcept {
  Unfinished().kernel_families.push_back(attach);
}

Op& AddOp(std::string_view name, std::string_view doc) {
  Op& op = Unfinished().ops.emplace_back();
  op.name = name;
  op.doc = doc;
  Unfinished().AddName(name, op);
  return op;
}

OpDefinition Extend(std::string_view name) { return OpDefinition(Registered(name)); }

Op& AddVariant(std::string_view name, std::string_view doc, std::string_view original) {
  const Op& source = Registered(original);
  Op& op = AddOp(name, doc);
  op.fields = source.fields;
  op.params_type = source.params_type;
  op.make_params = source.make_params;
  op.check_params = source.check_params;
  return op;
}

OpDefinition& OpDefinition::Aliases(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    Unfinished().AddName(name, op_);
    op_.aliases.push_back(name);
  }
  return *this;
}

OpDefinition& OpDefinition::Inputs(std::initializer_list<InputInfo> inputs, FCount count) {
  op_.inputs = inputs;
  op_.num_inputs = count;
  return *this;
}

OpDefinition& OpDefinition::VariadicInputs(InputInfo input, std::string_view count_field) {
  op_.inputs = {input};
  op_.is_variadic = true;
  op_.count_field = count_field;
  return *this;
}

OpDefinition& OpDefinition::Outputs(std::initializer_list<std::string_view> names,
                                    FCount num_visible, FCount count) {
  op_.output_names = names;
  op_.num_visible_outputs = num_visible;
  op_.num_outputs = count;
  return *this;
}

OpDefinition& OpDefinition::InferShape(FInferShape infer) {
  op_.infer_shape = infer;
  return *this;
}

OpDefinition& OpDefinition::InferType(FInferType infer) {
  op_.infer_type = infer;
  return *this;
}

OpDefinition& OpDefinition::InferStorageType(FInferStorageType infer) {
  op_.infer_storage_type = infer;
  return *this;
}

OpDefinition& OpDefinition::MakesSparse() {
  op_.makes_sparse = true;
  return *this;
}

OpDefinition& OpDefinition::Compute(FCompute compute) {
  op_.cpu_compute = compute;
  op_.portable.reset();
  return *this;
}

OpDefinition& OpDefinition::Portable(const GpuTraits& traits) {
  Require(op_.cpu_compute != nullptr || !op_.special_kernels.empty(), op_.name,
          " has no kernel to call portable");
  op_.portable = {op_.cpu_compute,
                  op_.cpu_compute != nullptr ? nullptr : op_.special_kernels.back().compute,
                  traits};
  return *this;
}

OpDefinition& OpDefinition::Compose(FCompose compose) {
  op_.compose = compose;
  return *this;
}

OpDefinition& OpDefinition::Names(FName input, FName output) {
  op_.input_name = input;
  op_.output_name = output;
  return *this;
}

OpDefinition& OpDefinition::TakesSubgraphs(int count) {
  op_.num_subgraphs = count;
  return *this;
}

OpDefinition& OpDefinition::Drive(FDrive drive) {
  op_.drive = drive;
  return *this;
}

OpDefinition& OpDefinition::DrivesIf(FHolds condition) {
  op_.drives_if = condition;
  return *this;
}

OpDefinition& OpDefinition::MixedPrecision(Precision precision, Slots inputs) {
  op_.precision = {precision, inputs};
  return *this;
}

OpDefinition& OpDefinition::MixedPrecision(FPrecision rule) {
  op_.precision_by_params = rule;
  return *this;
}

OpDefinition& OpDefinition::DefeatsLossScaling() {
  op_.defeats_loss_scaling = true;
  return *this;
}

OpDefinition& OpDefinition::DrivesSparse() {
  op_.drives_sparse = true;
  return *this;
}

OpDefinition& OpDefinition::View() {
  op_.is_view = true;
  return InplaceOption({0}).Gradient(Saves{}, ViewGradient);
}

OpDefinition& OpDefinition::ComputeEx(FAccepts accepts, FComputeEx compute) {
  op_.special_kernels.push_back({accepts, compute});
  return *this;
}

OpDefinition& OpDefinition::WidenHalves() {
  op_.widens_halves = true;
  return *this;
}

OpDefinition& OpDefinition::Work(FWork work) {
  op_.work = work;
  return *this;
}

OpDefinition& OpDefinition::ResourceRequest(FResourceRequest request) {
  op_.resource_request = request;
  return *this;
}

OpDefinition& OpDefinition::ResourceRequestEx(FResourceRequestEx request) {
  op_.resource_request_ex = request;
  return *this;
}

OpDefinition& OpDefinition::MutateInputs(FMutateInputs inputs) {
  op_.mutate_inputs = inputs;
  return *this;
}

OpDefinition& OpDefinition::MutateInputsInTraining(FMutateInputs inputs) {
  op_.mutates_only_in_training = true;
  return MutateInputs(inputs);
}

OpDefinition& OpDefinition::InplaceOption(FInplaceOption inputs) {
  op_.inplace = inputs;
  return *this;
}

OpDefinition& OpDefinition::Gradient(Saves saves, FGradient rule) {
  op_.saves = saves;
  op_.gradient = rule;
  return *this;
}

OpDefinition& OpDefinition::Gradient(FSaves saves, FGradient rule) {
  op_.saves_by_params = saves;
  op_.gradient = rule;
  return *this;
}

OpDefinition& OpDefinition::SparseGradient(FSparseGradient rule) {
  op_.sparse_gradient = rule;
  return *this;
}

OpDefinition& OpDefinition::StopGradient() {
  op_.stops_gradient = true;
  return *this;
}

OpDefinition& OpDefinition::ChannelsLast(FChannelsLast rewrite) {
  op_.channels_last = rewrite;
  return *this;
}

OpDefinition& OpDefinition::Elementwise() {
  return InplaceOption(Slots::All()).ChannelsLast(ElementwiseChannelsLast);
}

}  // namespace mxnet
