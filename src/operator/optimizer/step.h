// What the operators of optimizers share: their parameters, and the order of their inputs. Each
// updates its states in place, and a weight if that is also given as `out`.
#pragma once

#include <initializer_list>
#include <optional>
#include <vector>

#include "kernel/cpu/update.h"
#include "kernel/on_device.h"
#include "operator/inference.h"
#include "operator/registry.h"

namespace mxnet::optimizer {

// One struct serves them all, and each operator declares the fields that it has.
struct StepParams : cpu::StepSettings {
  bool lazy_update = true;
  bool corrects_bias = true;
  double lower_bound = -1;
  double upper_bound = -1;

  // For several weights at once. A list that is declared has an entry for each.
  int64_t num_weights = 1;
  std::optional<Reals> learning_rates;
  std::optional<Reals> weight_decays;
  std::optional<Reals> schedules;
  std::optional<Dims> step_counts;

  void Check() const;
  cpu::StepSettings SettingsOf(int weight) const;
};

using StepFields = Fields<StepParams>;
using DeclareFields = void (*)(StepFields&);

void Rate(StepFields& fields);
void Momentum(StepFields& fields);
void Decay(StepFields& fields);
void Scale(StepFields& fields);
void Limit(StepFields& fields);
void Lazy(StepFields& fields);
void AdamMeans(StepFields& fields);
void Rates(StepFields& fields);
void Decays(StepFields& fields);
void Count(StepFields& fields);

// The inputs are, for each weight: itself, its gradient, its states and, in mixed precision, its
// master copy in float32. Inputs that all weights share come last. Each weight has an output.
struct Layout {
  cpu::StepRule rule;
  int states = 0;
  bool has_master = false;
  int shared = 0;

  constexpr int stride() const { return 2 + states + (has_master ? 1 : 0); }
  constexpr Layout Mixed() const { return {rule, states, true, shared}; }

  int CountInputs(const OpAttrs& attrs) const;
  std::string InputName(const OpAttrs& attrs, int index) const;  // Among those of many weights.
  Indices Mutated(const OpAttrs& attrs) const;
  // These leave the shapes of shared inputs alone, and let them have any floating-point dtype.
  void InferShapes(ShapeInference& shapes) const;
  void InferTypes(TypeInference& types) const;
  std::vector<cpu::Step> StepsOf(const KernelCall& call) const;
};

// Requires an input to hold `count` numbers.
void InferNumbersShape(ShapeInference& shapes, int input, int64_t count);

// The fields come in the order of MXNet's signature.
OpDefinition RegisterWithFields(std::string_view name, std::string_view doc,
                                std::initializer_list<DeclareFields> fields);

template <Layout kLayout>
OpDefinition RegisterStep(std::string_view name, std::string_view doc,
                          std::initializer_list<DeclareFields> fields) {
  return RegisterWithFields(name, doc, fields)
      .InferShape([](ShapeInference& shapes) { kLayout.InferShapes(shapes); })
      .InferType([](TypeInference& types) { kLayout.InferTypes(types); })
      .MutateInputs([](const OpAttrs& attrs) { return kLayout.Mutated(attrs); })
      .InplaceOption({0})
      .Compute([](const KernelCall& call) {
        OnDevice<cpu::TakeSteps>(kLayout.rule, kLayout.StepsOf(call));
      })
      .Portable();
}

OpDefinition ForManyWeights(OpDefinition definition, std::string_view inputs_doc, FCount count,
                            FName name);

template <Layout kLayout>
OpDefinition RegisterMultiStep(std::string_view name, std::string_view doc,
                               std::string_view inputs_doc,
                               std::initializer_list<DeclareFields> fields) {
  return ForManyWeights(
      RegisterStep<kLayout>(name, doc, fields), inputs_doc,
      [](const OpAttrs& attrs) { return kLayout.CountInputs(attrs); },
      [](const OpAttrs& attrs, int index) { return kLayout.InputName(attrs, index); });
}

constexpr InputInfo kWeight = {"weight", "The weight."};
constexpr InputInfo kGrad = {"grad", "Its gradient."};
constexpr InputInfo kMaster = {"weight32", "The weight in float32, updated in place."};
constexpr InputInfo kMean = {"mean", "The moving mean of the gradient, updated in place."};
constexpr InputInfo kSquare = {"var", "The moving mean of its square, updated in place."};

}  // namespace mxnet::optimizer
