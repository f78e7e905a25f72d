// Native iterators. A kind of iterator is a struct of parameters, a source, and one registration:
//
//   struct CsvParams : IteratorParams {
//     std::string data_csv;
//     static void Declare(Fields<CsvParams>& fields) {
//       fields.Required("data_csv", &CsvParams::data_csv, "The file.");
//       DeclareShared(fields);
//     }
//   };
//   const IteratorKind& kCsv = RegisterIterator<CsvParams>("CSVIter", "Reads a table.", OpenCsv);
//
// Most sources are an ExampleSource passed through `Batched` (io/batching.h).
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "ndarray/ndarray.h"
#include "operator/params.h"

namespace mxnet::io {

// Every batch has arrays of its own, so one that a user keeps never changes.
struct Batch {
  NDArray data;
  NDArray label;
  std::vector<uint64_t> index;  // What identifies each example.
  int64_t pad = 0;              // How many of the last examples only fill the batch.
};

struct BatchSpec {
  ArraySpec data;  // The first axis of each is the batch's.
  ArraySpec label;
};

// A source is made, used and destroyed on its iterator's own thread. Once made, it must not call
// the engine: it writes new arrays through NDArray::tensor(). A fork falls between two calls, and
// the child may go on calling, so any threads that a source starts must end within the call.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  virtual BatchSpec spec() const = 0;
  // Nothing at the end of the epoch. After that, or after it throws, Reset comes first.
  virtual std::optional<Batch> Next() = 0;
  // Starts the next epoch. The user took `taken` of the last one's batches; any more were only read
  // ahead, and must not affect what follows.
  virtual void Reset(int64_t taken) = 0;
  // How many different damaged records have been left out so far.
  virtual int64_t skipped() const { return 0; }
};

using OpenSource = std::function<std::unique_ptr<BatchSource>()>;

// Reads a source ahead of its user. Every wait goes through WaitInSteps.
class Iterator {
 public:
  // Waits for the first batch, and throws if opening the source or making that batch fails.
  // `name` starts every error's message. At most `capacity` batches are read ahead.
  Iterator(std::string_view name, OpenSource open, int64_t capacity);
  Iterator(const Iterator&) = delete;
  Iterator& operator=(const Iterator&) = delete;
  // Does not wait: the thread leaves any wait for a server, and frees the source.
  ~Iterator();

  const BatchSpec& spec() const;
  // Nothing at the end of the epoch. An error comes after the batches that precede it, and is
  // thrown again until Reset, so that an epoch that is cut short never looks complete.
  std::optional<Batch> Next();
  void Reset();
  // The source's count, as of what Next last returned.
  int64_t skipped() const;

 private:
  class Prefetcher;
  std::shared_ptr<Prefetcher> prefetcher_;
};

// For the end of the process: no thread starts another batch, and those at work get time to finish.
void StopPrefetching();

// The parameters that every iterator has.
struct IteratorParams {
  enum class Consumer : uint8_t { kCpu, kGpu, kCpuPinned };

  int64_t prefetch_buffer;
  Consumer ctx;

  template <class Params>
  static void DeclareShared(Fields<Params>& fields) {
    fields.Optional("prefetch_buffer", &IteratorParams::prefetch_buffer, "4",
                    "The most batches that are read ahead.");
    fields.Choice("ctx", &IteratorParams::ctx, {"cpu", "gpu", "cpu_pinned"}, "gpu",
                  "The device that will use the batches. For each, they are made on cpu(0).");
  }
};

struct IteratorKind {
  std::string_view name;
  std::string_view doc;
  std::vector<Field> fields;
  // Throws for a parameter that is unknown, missing or wrong.
  std::function<std::unique_ptr<Iterator>(const Attrs&)> create;
};

// In order of name.
std::vector<const IteratorKind*> AllIterators();

// For RegisterIterator.
IteratorKind& AddIterator(std::string_view name, std::string_view doc);
void ParseFields(const IteratorKind& kind, const Attrs& attrs, void* params);

// `Params` derives from IteratorParams, and `open` checks their values. Names and docs are
// borrowed, so they must be literals.
template <class Params>
const IteratorKind& RegisterIterator(std::string_view name, std::string_view doc,
                                     std::unique_ptr<BatchSource> (*open)(const Params&)) noexcept {
  IteratorKind& kind = AddIterator(name, doc);
  Fields<Params> fields(kind.fields);
  Params::Declare(fields);
  kind.create = [&kind, open](const Attrs& attrs) {
    Params params{};
    ParseFields(kind, attrs, &params);
    return std::make_unique<Iterator>(
        kind.name, [params, open] { return open(params); }, params.prefetch_buffer);
  };
  return kind;
}

}  // namespace mxnet::io
