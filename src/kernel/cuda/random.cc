// Random draws, shuffling and dropout.
#include "kernel/cpu/random.h"

#include "kernel/cpu/distributions.h"
#include "kernel/cuda/device/random.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/map.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/primitives.h"
#include "kernel/cuda/reals.h"
#include "kernel/on_device.h"

namespace mxnet::cuda {
namespace {

using cpu::Distribution;
using cpu::Readable;

constexpr std::string_view kHeader = "random.cuh";

Grid GridForPacks(int64_t size) { return GridFor((size + kLanes - 1) / kLanes); }

void LaunchDraws(Distribution distribution, RandomStream stream, const DrawParameters& parameters,
                 const Tensor& output) {
  const DrawArgs args = {distribution, Readable(stream), parameters, RealsOf(output),
                         output.size()};
  if (distribution == Distribution::kUniform) {
    Launch(kHeader, Instance("DrawUniform", output.dtype), GridForPacks(args.size), args);
  } else if (distribution == Distribution::kNormal) {
    const int64_t groups = (args.size + kNormalGroup - 1) / kNormalGroup;
    Launch(kHeader, Instance("DrawNormal", output.dtype), GridForPacks(groups * kNormalGroup / 2),
           args);
  } else {
    Launch(kHeader, "DrawOneByOne<>", GridFor(args.size), args);
  }
}

void Draw(Distribution distribution, RandomStream stream, double first, double second,
          const Tensor& output) {
  LaunchDraws(distribution, stream, {.first = first, .second = second}, output);
}

template <Distribution kDistribution>
void FillRuns(RandomStream stream, std::span<const double> first, std::span<const double> second,
              const Tensor& output) {
  if (output.size() == 0) return;
  if (first.size() == 1) {
    cuda::Draw(kDistribution, stream, first[0], second[0], output);
    return;
  }
  const storage::Buffer firsts = Uploaded(first);
  const storage::Buffer seconds = Uploaded(second);
  LaunchDraws(kDistribution, stream,
              {.firsts = firsts.data<double>(),
               .seconds = seconds.data<double>(),
               .run = output.size() / std::ssize(first)},
              output);
}

void DrawFromEach(Distribution distribution, RandomStream stream,
                  const cpu::ParameterArrays& parameters, const Scratch& scratch,
                  const Tensor& output) {
  const int64_t count = parameters.first.size();
  const storage::Buffer widened = scratch.Take<double>(2 * count);
  auto* const firsts = widened.data<double>();
  double* const seconds = firsts + count;
  Copy(parameters.first, {firsts, parameters.first.shape, DType::kFloat64});
  Copy(parameters.second, {seconds, parameters.second.shape, DType::kFloat64});
  const FirstFault fault;
  Launch(kHeader, "CheckDomain<>", GridFor(count),
         DomainArgs{distribution, firsts, seconds, count, fault.address()});
  if (const auto i = fault.Find()) parameters.refuse(ReadBack(firsts + *i), ReadBack(seconds + *i));
  LaunchDraws(distribution, stream,
              {.firsts = firsts, .seconds = seconds, .run = output.size() / count}, output);
}

void DrawIntegers(RandomStream stream, int64_t low, int64_t high, const Tensor& output) {
  const auto first = static_cast<uint64_t>(low);
  Launch(kHeader, "DrawIntegers<>", GridFor(output.size()),
         IntegerArgs{Readable(stream), first, static_cast<uint64_t>(high) - first, output.address,
                     output.size(), output.dtype == DType::kInt64});
}

// Sorts the positions by random keys of 64 bits, which are too many for ties to matter.
void DrawOrder(RandomStream stream, std::span<int64_t> order) {
  const int64_t count = std::ssize(order);
  const storage::Buffer keys = Workspace<uint64_t>(count);
  const storage::Buffer sorted_keys = Workspace<uint64_t>(count);
  const storage::Buffer positions = Workspace<int64_t>(count);
  Launch(kHeader, "DrawKeys<>", GridFor(count),
         KeyArgs{Readable(stream), keys.data<uint64_t>(), positions.data<int64_t>(), count});
  SortPairs<uint64_t>({keys.data<uint64_t>(), positions.data<int64_t>(),
                       sorted_keys.data<uint64_t>(), order.data(), count});
}

void LaunchMask(std::optional<RandomStream> stream, double rate, const Tensor& input,
                const Tensor& mask, const Tensor& output) {
  Launch(kHeader, Instance("Mask", input.dtype), GridForPacks(input.size()),
         MaskArgs{Readable(stream.value_or(RandomStream())), stream.has_value(),
                  math::random::ThresholdToKeep(rate), math::random::ScaleOfKept(rate),
                  input.address, mask.address, output.address, input.size()});
}

void DrawAndApplyMask(RandomStream stream, double rate, const Tensor& input, const Tensor& mask,
                      const Tensor& output) {
  LaunchMask(stream, rate, input, mask, output);
}

void ApplyMask(double rate, const Tensor& input, const Tensor& mask, const Tensor& output) {
  LaunchMask(std::nullopt, rate, input, mask, output);
}

const Counterpart kDraw(cpu::Draw, Draw);
const Counterpart kUniform(cpu::FillUniform, FillRuns<Distribution::kUniform>);
const Counterpart kNormal(cpu::FillNormal, FillRuns<Distribution::kNormal>);
const Counterpart kDrawFromEach(cpu::DrawFromEach, DrawFromEach);
const Counterpart kIntegers(cpu::DrawIntegers, DrawIntegers);
const Counterpart kOrder(cpu::DrawOrder, DrawOrder);
const Counterpart kDrawAndApplyMask(cpu::DrawAndApplyMask, DrawAndApplyMask);
const Counterpart kApplyMask(cpu::ApplyMask, ApplyMask);

}  // namespace
}  // namespace mxnet::cuda
