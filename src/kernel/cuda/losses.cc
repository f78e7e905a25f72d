// The kernels of losses and penalties.
#include "kernel/cpu/losses.h"

#include "kernel/cuda/device/losses.cuh"
#include "kernel/cuda/jit/launch.h"
#include "kernel/cuda/memory.h"
#include "kernel/cuda/reduce.h"
#include "kernel/map.h"

namespace mxnet::cuda {
namespace {

void NegativeLogLikelihood(const Tensor& logs, const Tensor& labels, const Tensor& loss) {
  const int64_t rows = logs.shape[0];
  const int64_t classes = logs.shape[1];
  const storage::Buffer losses = Workspace<double>(rows);
  const FirstFault fault;
  Launch("losses.cuh", Instance("PickRowLosses", logs.dtype), GridFor(rows),
         RowLossArgs{logs.address, labels.address, rows, classes, cpu::LeastLogProbability(),
                     losses.data<double>(), fault.address()});
  if (const std::optional<int64_t> row = fault.Find()) {
    DispatchReal(labels.dtype, [&]<class T>(T) {
      cpu::ClassOfLabel(ReadBack(labels.data<T>() + *row), *row, classes);
    });
  }
  Reduce(Reduction::kSum, {losses.data(), {rows}, DType::kFloat64}, loss);
}

void Logistic(const Tensor& data, const Tensor& output) { Map<math::Sigmoid>(output, data); }

void UpdateMovingMeans(AxisView view, double momentum, const Tensor& data, const Tensor& moving) {
  const storage::Buffer means = Workspace<double>(view.length);
  Reduce(Reduction::kMean, data.Reshaped(view.shape()),
         {means.data(), {1, view.length, 1}, DType::kFloat64});
  Launch("losses.cuh", Instance("MoveTowardsMeans", moving.dtype), GridFor(view.length),
         MovingMeanArgs{moving.address, means.data<double>(), view.length, momentum});
}

const Counterpart kNegativeLogLikelihood(cpu::NegativeLogLikelihood, NegativeLogLikelihood);
const Counterpart kLogistic(cpu::Logistic, Logistic);
const Counterpart kUpdateMovingMeans(cpu::UpdateMovingMeans, UpdateMovingMeans);

}  // namespace
}  // namespace mxnet::cuda
