// Drawing classes by their probabilities.
#include "kernel/cuda/device/classes.cuh"

#include <algorithm>
#include <vector>

#include "kernel/cpu/convert.h"
#include "kernel/cpu/distributions.h"
#include "kernel/cpu/random.h"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/reals.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

constexpr std::string_view kHeader = "classes.cuh";

// The CPU's kernel finds the words.
[[noreturn]] void RefuseRow(const Tensor& table, int64_t row) {
  const int64_t classes = table.shape[1];
  std::vector<double> stored_room(classes);
  std::vector<double> widened_room(classes);
  const Tensor stored = {stored_room.data(), {classes}, table.dtype};
  const Tensor widened = {widened_room.data(), {classes}, ComputeDType(table.dtype)};
  gpu::Download(static_cast<std::byte*>(table.address) + (row * stored.bytes()), stored.address,
                stored.bytes());
  cpu::Copy(stored, widened);
  cpu::CheckProbabilities(widened, row);
  // Whether a sum overflows can depend on its order.
  Fail("the probabilities of distribution ", row, " add up to inf; expected 1");
}

void DrawClasses(RandomStream stream, const Tensor& table, const Tensor& output) {
  ClassArgs args = {.stream = cpu::Readable(stream),
                    .levels = {{RealsOf(table), table.shape[1]}},
                    .output = output.data<int64_t>(),
                    .rows = table.shape[0],
                    .count = output.shape[1]};
  const FirstFault fault;
  std::vector<storage::Buffer> sums;
  while (args.top == 0 || args.levels[args.top].width > 1) {
    const Level& below = args.levels[args.top];
    const int64_t width = std::max<int64_t>((below.width + kBranches - 1) / kBranches, 1);
    sums.push_back(Workspace<double>(args.rows * width));
    const Level above = {{sums.back().data(), AnyReals::Kind::kFloat64}, width};
    Launch(kHeader, "SumLevel<>", GridFor(args.rows * width),
           LevelArgs{below, above, args.rows, fault.address()});
    args.levels[++args.top] = above;
  }
  if (const auto row = fault.Find()) RefuseRow(table, *row);
  Launch(kHeader, "DrawClasses<>", GridFor(output.size()), args);
}

const Counterpart kDrawClasses(cpu::DrawClasses, DrawClasses);

}  // namespace
}  // namespace mxnet::cuda
