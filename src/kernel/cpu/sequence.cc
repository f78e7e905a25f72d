#include "kernel/cpu/sequence.h"

#include <cstring>

#include "base/parallel.h"
#include "kernel/cpu/convert.h"

namespace mxnet::cpu {
namespace {

// A tensor as a grid of steps, each of which is contiguous.
class Steps {
 public:
  Steps(const Tensor& tensor, int time_axis)
      : data_(static_cast<std::byte*>(tensor.address)),
        count_(tensor.shape[time_axis]),
        batch_(tensor.shape[1 - time_axis]),
        size_(tensor.shape.Size(2, tensor.shape.rank())),
        bytes_(size_ * ElementSize(tensor.dtype)),
        is_time_major_(time_axis == 0) {}

  int64_t size() const { return size_; }
  int64_t bytes() const { return bytes_; }
  std::byte* At(int64_t time, int64_t sequence) const {
    return data_ +
           (bytes_ * (is_time_major_ ? (time * batch_) + sequence : (sequence * count_) + time));
  }

  // Calls `visit(time, sequence)` for every step, in parallel.
  template <class Visit>
  void ForEach(const Visit& visit) const {
    ParallelFor(count_ * batch_, size_ + 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        visit(is_time_major_ ? i / batch_ : i % count_, is_time_major_ ? i % batch_ : i / count_);
      }
    });
  }

 private:
  std::byte* data_;
  int64_t count_;
  int64_t batch_;
  int64_t size_;
  int64_t bytes_;
  bool is_time_major_;
};

}  // namespace

void MaskSequences(const Sequences& sequences, const Tensor& input, Scalar value,
                   const Tensor& output) {
  const Steps from(input, sequences.time_axis);
  const Steps to(output, sequences.time_axis);
  std::vector<std::byte> padding(to.bytes());
  Fill({padding.data(), {to.size()}, output.dtype}, value);
  to.ForEach([&](int64_t time, int64_t i) {
    const std::byte* source = time < sequences.lengths[i] ? from.At(time, i) : padding.data();
    if (source != to.At(time, i)) std::memcpy(to.At(time, i), source, to.bytes());
  });
}

void ReverseSequences(const Sequences& sequences, const Tensor& input, const Tensor& output) {
  const Steps from(input, sequences.time_axis);
  const Steps to(output, sequences.time_axis);
  to.ForEach([&](int64_t time, int64_t i) {
    const int64_t length = sequences.lengths[i];
    std::memcpy(to.At(time, i), from.At(time < length ? length - 1 - time : time, i), to.bytes());
  });
}

void ReadLastSteps(const Sequences& sequences, const Tensor& input, const Tensor& last) {
  const Steps from(input, sequences.time_axis);
  auto* target = static_cast<std::byte*>(last.address);
  for (int64_t i = 0; i < std::ssize(sequences.lengths); ++i, target += from.bytes()) {
    if (sequences.lengths[i] == 0) {
      std::memset(target, 0, from.bytes());
    } else {
      std::memcpy(target, from.At(sequences.lengths[i] - 1, i), from.bytes());
    }
  }
}

void SpreadLastSteps(const Sequences& sequences, const Tensor& last, const Tensor& output) {
  const Steps to(output, sequences.time_axis);
  const auto* source = static_cast<const std::byte*>(last.address);
  to.ForEach([&](int64_t time, int64_t i) {
    if (time + 1 == sequences.lengths[i]) {
      std::memcpy(to.At(time, i), source + (i * to.bytes()), to.bytes());
    } else {
      std::memset(to.At(time, i), 0, to.bytes());
    }
  });
}

}  // namespace mxnet::cpu
