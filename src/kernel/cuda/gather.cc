#include "kernel/cuda/gather.h"

#include <bit>

#include "kernel/cuda/device/gather.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/primitives.h"
#include "kernel/cuda/words.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

using cpu::Selection;

// Up to so many positions in a line, each thread looks through them all, and nothing is sorted.
constexpr int64_t kFewPositions = 32;

// The selection must have elements.
SelectionArgs InElements(const Tensor& whole, const Selection& selection, const Tensor& selected) {
  return {.whole = whole.address,
          .selected = selected.address,
          .outer = selection.outer,
          .size = selection.size,
          .count = FastSizeOf(selected.size() / (selection.outer * selection.inner)),
          .inner = FastSizeOf(selection.inner),
          .positions = selection.positions.data(),
          .per_element = selection.per_element};
}

// Joins elements that move together into wider words, and returns the type of those.
std::string_view WidenWords(SelectionArgs& args, DType dtype) {
  if (args.per_element) return WordName(ElementSize(dtype));
  const int64_t row_bytes = args.inner.value * ElementSize(dtype);
  const int64_t bytes = WidestWord().Fit(args.whole).Fit(args.selected).Fit(row_bytes).bytes();
  args.inner = FastSizeOf(row_bytes / bytes);
  return WordName(bytes);
}

void LaunchForEachSelected(const std::string& kernel, const SelectionArgs& args) {
  Launch("gather.cuh", kernel, GridFor(args.selected_size()), args);
}

// Makes the positions rise, and sets `order`. Both then point into the result. If each element has
// its own position, they all become one line.
storage::Buffer Sort(SelectionArgs& args) {
  const int64_t count = args.per_element ? args.selected_size() : args.count.value;
  const storage::Buffer unsorted = Workspace<int64_t>((args.per_element ? 2 : 1) * count);
  const TargetsArgs list = {args, count, unsorted.data<int64_t>() + count,
                            unsorted.data<int64_t>()};
  Launch("gather.cuh", Instance("ListTargets", args.per_element), GridFor(count), list);
  if (args.per_element) {
    args = {.whole = args.whole,
            .selected = args.selected,
            .outer = 1,
            .size = args.outer * args.size * args.inner.value,
            .count = FastSizeOf(count),
            .inner = FastSizeOf(1),
            .positions = list.targets,
            .per_element = false};
  }
  storage::Buffer sorted = Workspace<int64_t>(2 * count);
  SortPairs<uint64_t>({.keys = reinterpret_cast<const uint64_t*>(args.positions),
                       .values = list.order,
                       .sorted_keys = sorted.data<uint64_t>(),
                       .sorted_values = sorted.data<int64_t>() + count,
                       .length = count,
                       .key_bits = std::bit_width(static_cast<uint64_t>(args.size - 1))});
  args.positions = sorted.data<int64_t>();
  args.order = args.positions + count;
  return sorted;
}

std::string_view SummedType(DType dtype) {
  return IsFloat(dtype) || dtype == DType::kBool ? DeviceTypeName(dtype)
                                                 : WordName(ElementSize(dtype));
}

// Each pass leaves a sixteenth as many values to the next.
void AddSorted(SelectionArgs sorted, DType selected_dtype, DType dtype) {
  const std::string kernel = Instance("SumRuns", SummedType(selected_dtype), SummedType(dtype));
  const int64_t chunks = (sorted.count.value + kChunk - 1) / kChunk;
  const int64_t items = sorted.outer * chunks * sorted.inner.value;
  if (chunks == 1) {
    Launch("gather.cuh", kernel, GridFor(items), RunsArgs{sorted, FastSizeOf(1), nullptr, nullptr});
    return;
  }
  const storage::Buffer sums = Workspace(2 * items * ElementSize(ComputeDType(dtype)));
  const storage::Buffer positions = Workspace<int64_t>(2 * chunks);
  Launch("gather.cuh", kernel, GridFor(items),
         RunsArgs{sorted, FastSizeOf(chunks), sums.data(), positions.data<int64_t>()});
  sorted.selected = sums.data();
  sorted.count = FastSizeOf(2 * chunks);
  sorted.positions = positions.data<int64_t>();
  sorted.order = nullptr;
  AddSorted(sorted, ComputeDType(dtype), dtype);
}

const Counterpart kGather(cpu::Gather, Gather);
const Counterpart kScatter(cpu::Scatter, Scatter);
const Counterpart kScatterAdd(cpu::ScatterAdd, ScatterAdd);

}  // namespace

void Gather(const Tensor& whole, const Selection& selection, const Tensor& selected) {
  if (selected.size() == 0) return;
  SelectionArgs args = InElements(whole, selection, selected);
  const std::string_view word = WidenWords(args, whole.dtype);
  LaunchForEachSelected(Instance("GatherWords", word), args);
}

void Scatter(const Tensor& selected, const Selection& selection, const Tensor& whole) {
  if (selected.size() == 0) return;
  SelectionArgs args = InElements(whole, selection, selected);
  const std::string_view word = WidenWords(args, whole.dtype);
  if (args.count.value <= kFewPositions) {
    LaunchForEachSelected(Instance("ScatterFew", word), args);
    return;
  }
  const storage::Buffer sorted = Sort(args);
  LaunchForEachSelected(Instance("ScatterSorted", word), args);
}

void ScatterAdd(const Tensor& selected, const Selection& selection, const Tensor& whole) {
  if (selected.size() == 0) return;
  SelectionArgs args = InElements(whole, selection, selected);
  if (args.count.value <= kFewPositions) {
    LaunchForEachSelected(Instance("AddFew", SummedType(whole.dtype)), args);
    return;
  }
  const storage::Buffer sorted = Sort(args);
  AddSorted(args, whole.dtype, whole.dtype);
}

}  // namespace mxnet::cuda
