#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/context.h"
#include "engine/var.h"
#include "storage/buffer.h"

namespace mxnet {

// The memory behind an array and all its views, and their one engine variable.
class Chunk : public engine::Var {
 public:
  enum class Writers : uint8_t {
    kEngine,     // Every write is an engine operation, and so changes the version.
    kUntracked,  // The version says nothing of the contents, as in a plan's arena.
  };

  Chunk(int64_t bytes, Context context, Writers writers = Writers::kEngine)
      : bytes_(bytes), context_(context), writers_(writers) {
    if (context.type != DeviceType::kCpu) ChooseMemory();
  }
  // Memory that someone else owns, and keeps alive for as long as the chunk.
  Chunk(std::byte* borrowed, int64_t bytes, Context context)
      : block_(borrowed),
        bytes_(bytes),
        context_(context),
        writers_(Writers::kUntracked),
        is_borrowed_(borrowed != nullptr) {}
  Chunk(const Chunk&) = delete;
  Chunk& operator=(const Chunk&) = delete;
  ~Chunk();

  int64_t bytes() const { return bytes_; }
  Context context() const { return context_; }
  // Whether something derived from the contents may be cached under id() and version().
  bool is_versioned() const { return writers_.load(std::memory_order_relaxed) == Writers::kEngine; }
  // For good, because nobody says when outside code has finished with an address.
  void StopTrackingWriters() { writers_.store(Writers::kUntracked, std::memory_order_relaxed); }

  // Allocates on first use, so that the outputs of queued operations take no memory yet.
  std::byte* data() {
    std::byte* block = block_.load(std::memory_order_acquire);
    return block != nullptr ? block : AllocateOnce();
  }
  // Gives the memory back, until the next use. For an operation that overwrites the variable.
  void Discard();

 private:
  void ChooseMemory();
  std::byte* AllocateOnce();
  void Free(std::byte* block);

  std::atomic<std::byte*> block_ = nullptr;
  int64_t bytes_;
  Context context_;
  int device_ = storage::kPageable;  // Whose pool the block is from.
  std::atomic<Writers> writers_;
  bool is_borrowed_ = false;
};

}  // namespace mxnet
