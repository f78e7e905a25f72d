#include "c_api/results.h"

#include "c_api/arguments.h"
#include "imperative/invoke.h"

namespace mxnet::c_api {

Dims DimsToGive(const Shape& shape) {
  return CurrentShapeMode() == ShapeMode::kLegacy ? shape.ToLegacy() : shape.dims();
}

int RankToGive(const Shape& shape) {
  return CurrentShapeMode() == ShapeMode::kLegacy ? std::max(shape.rank(), 0) : shape.rank();
}

StringList::StringList(std::vector<std::string> strings) : strings_(std::move(strings)) {
  for (const std::string& text : strings_) pointers_.push_back(text.c_str());
}

HandleList::HandleList(std::span<const NDArray> arrays, Missing missing) {
  for (const NDArray& array : arrays) {
    const bool has_handle = array || missing == Missing::kNone;
    owned_.push_back(has_handle ? std::make_unique<NDArray>(array) : nullptr);
    handles_.push_back(owned_.back().get());
    storage_types_.push_back(static_cast<int>(array ? array.stype() : StorageType::kUnknown));
  }
}

NDArrayHandle* HandleList::Give() {
  for (size_t i = 0; i < owned_.size(); ++i) handles_[i] = owned_[i].release();
  return handles_.data();
}

void RunIntoOutputs(int count, FunctionRef<NDArrays(std::span<const NDArray> out)> run,
                    int* num_outputs, NDArrayHandle** outputs, const int** stypes) {
  MXNET_NOT_NULL(num_outputs, outputs);
  if (*outputs == nullptr) {
    const NDArrays results = run({});
    HandleList& made = Keep(HandleList({results.data(), static_cast<size_t>(count)}));
    if (stypes != nullptr) *stypes = made.storage_types();
    *num_outputs = count;
    *outputs = made.Give();
    return;
  }
  RequireArgument(*num_outputs == count, "got ", *num_outputs, " outputs; expected ", count);
  SmallVector<NDArray*, 3> targets;
  NDArrays out;
  for (const NDArrayHandle handle : ListOf(*outputs, count, "outputs")) {
    targets.push_back(&ArrayOrNoneOf(handle, "an output"));
    if (*targets.back()) out.push_back(*targets.back());
  }
  const bool writes_all = std::ssize(out) == count;
  const NDArrays results = run(writes_all ? out : NDArrays());
  for (int i = 0; i < count; ++i) {
    NDArray& target = *targets[i];
    if (!target) {
      target = results[i];
    } else {
      target.set_tape((writes_all ? results[i] : CopyInto(results[i], target)).tape());
    }
  }
  if (stypes == nullptr) return;
  std::vector<int> codes;
  for (const NDArray* target : targets) codes.push_back(static_cast<int>(target->stype()));
  // A client's loop passes back the list that its first call gave, and reads it afterwards.
  *stypes = KeepBesideLast(std::move(codes)).data();
}

}  // namespace mxnet::c_api
