#include <deque>
#include <map>
#include <mutex>

#include "distributed/transport.h"
#include "kernel/cpu/convert.h"

namespace mxnet::distributed {
namespace {

class LoneTransport final : public Transport {
 public:
  World world() const override { return {}; }

  void Meet(std::span<int64_t> /*numbers*/) override {}
  void AllReduce(const Tensor& source, const Tensor& values, Reduction /*reduction*/) override {
    cpu::Copy(source, values);
  }
  void ReduceScatter(const Tensor& whole, const Tensor& part) override { cpu::Copy(whole, part); }
  void AllGather(std::byte* /*whole*/, std::span<const int64_t> /*sizes*/) override {}
  void Broadcast(void* /*data*/, int64_t /*bytes*/, int /*root*/) override {}
  void Close() override {}

  void Send(int /*rank*/, int box, std::span<const std::byte> bytes) override {
    const std::scoped_lock lock(mutex_);
    boxes_[box].emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  std::optional<Letter> TryReceive(int box) override {
    const std::scoped_lock lock(mutex_);
    std::deque<std::string>& texts = boxes_[box];
    if (texts.empty()) return std::nullopt;
    Letter letter = {0, std::move(texts.front())};
    texts.pop_front();
    return letter;
  }

 private:
  std::mutex mutex_;
  std::map<int, std::deque<std::string>> boxes_;
};

}  // namespace

std::unique_ptr<Transport> MakeLoneTransport() { return std::make_unique<LoneTransport>(); }

}  // namespace mxnet::distributed
