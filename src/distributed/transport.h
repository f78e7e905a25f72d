// Moves bytes in the host's memory between the processes of a job, which are its ranks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ndarray/tensor.h"

namespace mxnet::distributed {

struct World {
  int rank = 0;
  int size = 1;
  int local_rank = 0;  // Among the ranks on this machine.
  int local_size = 1;
};

enum class Reduction : uint8_t { kSum, kMax, kMin };

struct Letter {
  int sender;
  std::string text;
};

class Transport {
 public:
  virtual ~Transport() = default;

  virtual World world() const = 0;

  // Every rank makes these calls in the same order, and one at a time.

  // Each number becomes the greatest of the ranks'. It sleeps until all have come, whereas the
  // others expect them to be there, and keep a core busy.
  virtual void Meet(std::span<int64_t> numbers) = 0;
  // The source may be the values. The two reductions take no 16-bit floats and no booleans.
  virtual void AllReduce(const Tensor& source, const Tensor& values, Reduction reduction) = 0;
  // Sums `whole`, which is an equal part for each rank, and gives each rank its own.
  virtual void ReduceScatter(const Tensor& whole, const Tensor& part) = 0;
  // `whole` is a part for each rank, of these sizes in bytes. Each rank has filled in its own.
  virtual void AllGather(std::byte* whole, std::span<const int64_t> sizes) = 0;
  virtual void Broadcast(void* data, int64_t bytes, int root) = 0;
  virtual void Close() = 0;

  // Any thread may make these calls at any time. One rank's letters to a box arrive in order.

  // May wait until the letter is received. `box` is from 0 to 32767.
  virtual void Send(int rank, int box, std::span<const std::byte> bytes) = 0;
  virtual std::optional<Letter> TryReceive(int box) = 0;
};

// What the MPI plugin exports.
struct TransportFactory {
  std::unique_ptr<Transport> (*open)();
};

// For a process that is a job by itself.
std::unique_ptr<Transport> MakeLoneTransport();

}  // namespace mxnet::distributed
