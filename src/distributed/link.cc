#include "distributed/link.h"

#include "distributed/job.h"
#include "distributed/job_gpus.h"
#include "kernel/cpu/convert.h"
#include "kernel/on_device.h"
#include "ndarray/transfer.h"

namespace mxnet::distributed {

Link::Link(CollectiveCall::Begin begin) : is_alone_(ThisWorld().size == 1) {
  bool goes_directly = stream_ != nullptr && !is_alone_ && MayBeInJobGroup(stream_->device());
  transport_ = &begin(goes_directly);
  if (goes_directly) member_ = MemberOfJobGroup(*transport_, stream_->device());
}

void Link::AllReduce(const Tensor& source, const Tensor& values, Reduction reduction) const {
  if (values.size() == 0) return;
  if (stream_ == nullptr) return transport_->AllReduce(source, values, reduction);
  OnDevice<cpu::Copy>(source, values);
  if (is_alone_) return;
  if (member_ != nullptr) return member_->AllReduce(stream_->queue(), values, reduction);
  OnHost(values, values,
         [&](const Tensor&, const Tensor& copy) { transport_->AllReduce(copy, copy, reduction); });
}

void Link::ReduceScatter(const Tensor& whole, const Tensor& part) const {
  if (part.size() == 0) return;
  if (is_alone_) return OnDevice<cpu::Copy>(whole, part);
  if (member_ != nullptr) return member_->ReduceScatter(stream_->queue(), whole, part);
  OnHost(whole, part,
         [&](const Tensor& terms, const Tensor& sum) { transport_->ReduceScatter(terms, sum); });
}

void Link::AllGather(const Tensor& whole) const {
  if (is_alone_ || whole.size() == 0) return;
  const int size = transport_->world().size;
  const int64_t part_bytes = whole.bytes() / size;
  if (member_ != nullptr) {
    return member_->AllGather(stream_->queue(), static_cast<std::byte*>(whole.address), part_bytes);
  }
  OnHost(whole, whole, [&](const Tensor&, const Tensor& copy) {
    transport_->AllGather(static_cast<std::byte*>(copy.address), std::vector(size, part_bytes));
  });
}

void Link::Broadcast(const Tensor& values, int root) const {
  if (is_alone_ || values.size() == 0) return;
  if (member_ != nullptr) {
    return member_->Broadcast(stream_->queue(), values.address, values.address, values.bytes(),
                              root);
  }
  OnHost(values, values, [&](const Tensor&, const Tensor& copy) {
    transport_->Broadcast(copy.address, copy.bytes(), root);
  });
}

void Link::Together(FunctionRef<void()> calls) const {
  member_ != nullptr ? TheGpuNetwork().Together(calls) : calls();
}

void Link::OnHost(const Tensor& read, const Tensor& written,
                  FunctionRef<void(const Tensor&, const Tensor&)> move) const {
  if (stream_ == nullptr) return move(read, written);
  const NDArray source = Temporary({read.shape, read.dtype}, {});
  const NDArray result =
      written.address == read.address ? source : Temporary({written.shape, written.dtype}, {});
  gpu::Download(read.address, source.tensor().address, read.bytes());
  {
    const gpu::HostScope on_host;
    move(source.tensor(), result.tensor());
  }
  gpu::Upload(result.tensor().address, written.address, written.bytes());
}

}  // namespace mxnet::distributed
