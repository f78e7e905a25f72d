#include "operator/route.h"

#include <algorithm>
#include <atomic>

#include "base/settings.h"
#include "operator/builder.h"

namespace mxnet {
namespace {

std::atomic<int64_t> fallback_count = 0;

// As a composition, so that the gradient rule and the graph passes see only dense values.
void ComposeDensely(CompositionCall& call) {
  const OpAttrs& attrs = call.attrs;
  Specs specs;
  Values copies;
  for (int i = 0; i < attrs.num_inputs(); ++i) {
    specs.push_back(call.input(i).spec());
    copies.push_back(CastStorage(call.input(i), StorageType::kDense));
  }
  Require(std::ranges::any_of(specs, &ArraySpec::is_sparse), "there is no kernel that gives ",
          call.output_spec());
  WarnOfFallback(attrs, specs);
  const Values results =
      call.builder().Apply(ParseOp(attrs.op(), attrs.text(), attrs.subgraphs()), copies);
  for (const int i : attrs.mutated_inputs()) {
    if (!specs[i].is_sparse() || !attrs.Mutates(i, call.is_train())) continue;
    Call("_write_back", {call.input(i), copies[i]});
  }
  for (int i = 0; i < attrs.num_outputs(); ++i) {
    // A sampler takes its dtype from `out`, which the dense call has not seen.
    const ArraySpec& spec = call.output_spec(i);
    call.Set(i, CastStorage(Cast(results[i], spec.dtype), spec.stype));
  }
}

}  // namespace

StorageForm StorageFormOf(const Signature& call) {
  const FInferStorageType infer = call.attrs.op().infer_storage_type;
  return infer != nullptr ? infer(call) : StorageForm();
}

Route RouteOf(const Signature& call) {
  if (call.is_sparse()) {
    return StorageFormOf(call).compute != nullptr ? Route::kKernel : Route::kParts;
  }
  const Op& op = call.attrs.op();
  if (op.compose == nullptr) return op.is_view ? Route::kView : Route::kKernel;
  return op.gradient == nullptr && !op.stops_gradient ? Route::kParts : Route::kWhole;
}

FCompose CompositionOf(const Signature& call) {
  if (!call.is_sparse()) return call.attrs.op().compose;
  const FCompose compose = StorageFormOf(call).compose;
  return compose != nullptr ? compose : ComposeDensely;
}

int64_t FallbackCount() { return fallback_count; }

void WarnOfFallback(const OpAttrs& attrs, std::span<const ArraySpec> inputs) {
  ++fallback_count;
  if (GetSetting(Setting::kWarnOfStorageFallback) == 0) return;
  SmallVector<std::string_view, 4> stypes;
  for (const ArraySpec& spec : inputs) stypes.push_back(ToString(spec.stype));
  WarnOnce(Text(attrs.op().name, ": storage fallback. No sparse kernel takes this call on (",
                Join(stypes),
                "), so it runs on dense copies. MXNET_STORAGE_FALLBACK_LOG_VERBOSE=0 "
                "hides this warning."));
}

}  // namespace mxnet
