// LibSVMIter.
#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/batching.h"
#include "io/tables/libsvm_file.h"
#include "ndarray/sparse.h"

namespace mxnet::io {
namespace {

struct LibSvmParams : IteratorParams {
  std::string data_libsvm;
  Dims data_shape;
  std::string label_libsvm;
  Dims label_shape;
  int64_t num_parts;
  int64_t part_index;
  int64_t batch_size;
  bool round_batch;
  std::optional<DType> dtype;

  static void Declare(Fields<LibSvmParams>& fields) {
    using P = LibSvmParams;
    fields.Required("data_libsvm", &P::data_libsvm,
                    "A file with a label and features on each line, or a folder.");
    fields.Required("data_shape", &P::data_shape, "The number of features. Indices count from 0.");
    fields.Optional("label_libsvm", &P::label_libsvm, "NULL",
                    "A file whose features are each example's labels, which then come as a csr "
                    "array. The first number of each line is then ignored in both files.");
    fields.Optional("label_shape", &P::label_shape, "(1,)", "The number of labels in that file.");
    fields.Optional("num_parts", &P::num_parts, "1",
                    "The parts, of about equally many bytes, into which the data is cut.");
    fields.Optional("part_index", &P::part_index, "0", "The part to read.");
    fields.Required("batch_size", &P::batch_size, "The examples in a batch.");
    fields.Optional("round_batch", &P::round_batch, "True",
                    "Whether the first examples fill the last batch, rather than zeros. The next "
                    "epoch then starts after them.");
    DeclareShared(fields);
    fields.Optional("dtype", &P::dtype, "None",
                    "Of data and labels: float32, as for None, or float64.");
  }

  bool has_label_file() const { return label_libsvm != "NULL" && !label_libsvm.empty(); }
};

BatchSpec SpecOf(const LibSvmParams& params, DType dtype) {
  const auto rows_of = [&](std::string_view name, const Dims& shape) {
    Require(shape.size() == 1, name, " is ", shape, "; expected one size");
    ArraySpec spec = BatchOf(params.batch_size, shape, dtype);
    spec.stype = StorageType::kCsr;
    return spec;
  };
  const bool is_one_number = params.label_shape == Dims{1};
  Require(is_one_number != params.has_label_file(), "label_shape is ", params.label_shape,
          is_one_number ? "; with label_libsvm, expected the number of labels, 2 or more"
                        : "; without label_libsvm, expected (1,)");
  return {.data = rows_of("data_shape", params.data_shape),
          .label = is_one_number ? BatchOf(params.batch_size, {}, dtype)
                                 : rows_of("label_shape", params.label_shape)};
}

std::vector<FileEntry> FilesAt(const std::string& paths) {
  return Blame(paths, [&] { return ExpandPaths(paths); });
}

// The last part has no end.
ByteSpan SpanOfPart(std::span<const FileEntry> files, int64_t part_index, int64_t num_parts) {
  int64_t bytes = 0;
  for (const FileEntry& file : files) bytes += file.size;
  Require(bytes > 0 || num_parts == 1, files[0].path,
          ": it is empty or a pipe, so it has no parts");
  const int64_t step = (bytes / num_parts) + (bytes % num_parts != 0 ? 1 : 0);
  ByteSpan span = {.begin = step * part_index};
  if (part_index + 1 < num_parts) span.end = span.begin + step;
  return span;
}

// Any further rows of `array` are empty.
template <class T>
void StoreRows(const GrowingRows<T>& rows, const NDArray& array) {
  const SparseParts parts = MakeParts(array, std::ssize(rows.values));
  std::ranges::copy(rows.values, parts.values.tensor().data<T>());
  std::ranges::copy(rows.columns, parts.positions().begin());
  std::ranges::copy(rows.starts, parts.starts().begin());
  std::ranges::fill(parts.starts().subspan(rows.starts.size()), rows.starts.back());
  array.Store(parts);
}

template <class T>
class LibSvmExamples final : public ExampleSource {
 public:
  LibSvmExamples(const LibSvmParams& params, std::span<const FileEntry> files)
      : params_(params),
        spec_(SpecOf(params, kDTypeOf<T>)),
        span_(SpanOfPart(files, params.part_index, params.num_parts)),
        data_(files, {"data_shape", params.data_shape[0]}, span_) {
    // A part may be empty. Otherwise the file is opened only once, since it may be a pipe.
    Require(data_.Next() || (params.num_parts > 1 && LibSvmFile(files, {}).Next()),
            params.data_libsvm, ": it has no examples");
    data_.Rewind();
    if (!params.has_label_file()) return;
    labels_.emplace(FilesAt(params.label_libsvm),
                    LibSvmFormat{"label_shape", params.label_shape[0]});
    // The labels' lines have other lengths, so their part is found by counting.
    for (LibSvmFile earlier(files, {}, {.end = span_.begin}); earlier.Next();) ++earlier_rows_;
  }

  BatchSpec spec() const override { return spec_; }

  int64_t Fill(Batch& batch, int64_t row) override {
    if (row == 0) {
      data_rows_.Clear();
      label_rows_.Clear();
    }
    T* const numbers = labels_ ? nullptr : batch.label.tensor().data<T>();
    for (; row < params_.batch_size && NextRow(); ++row) {
      const T label = data_.Read(data_rows_);
      if (labels_) {
        labels_->Read(label_rows_);
      } else {
        numbers[row] = label;
      }
      batch.index[row] = rows_read_++;
    }
    return row;
  }

  void Finish(Batch& batch) override {
    StoreRows(data_rows_, batch.data);
    if (labels_) StoreRows(label_rows_, batch.label);
  }

  void Rewind(int64_t /*pass*/) override {
    data_.Rewind();
    if (labels_) labels_->Rewind();
    rows_read_ = labels_read_ = 0;
  }

 private:
  bool NextRow() {
    const bool has_data = data_.Next();
    if (!labels_) return has_data;
    if (!has_data && params_.part_index + 1 < params_.num_parts) return false;
    const int64_t wanted = earlier_rows_ + rows_read_ + 1;
    while (labels_read_ < wanted && labels_->Next()) ++labels_read_;
    if (has_data == (labels_read_ == wanted)) return has_data;
    (has_data ? data_ : *labels_)
        .Fail("this is example ", wanted, ", but ",
              has_data ? params_.label_libsvm : params_.data_libsvm, " has only ",
              has_data ? labels_read_ : wanted - 1);
  }

  const LibSvmParams params_;
  const BatchSpec spec_;
  const ByteSpan span_;
  LibSvmFile data_;
  std::optional<LibSvmFile> labels_;
  GrowingRows<T> data_rows_;
  GrowingRows<T> label_rows_;
  int64_t earlier_rows_ = 0;  // In the parts before this one.
  int64_t rows_read_ = 0;
  int64_t labels_read_ = 0;  // From the start of their file.
};

std::unique_ptr<BatchSource> OpenLibSvm(const LibSvmParams& params) {
  CheckPart(params.part_index, params.num_parts);
  const DType dtype = params.dtype.value_or(DType::kFloat32);
  Require(dtype == DType::kFloat32 || dtype == DType::kFloat64, "dtype is ", dtype,
          "; expected float32 or float64");
  const std::vector<FileEntry> files = FilesAt(params.data_libsvm);
  const LastBatch last = params.round_batch ? LastBatch::kRound : LastBatch::kZeros;
  if (dtype == DType::kFloat64) {
    return Batched(std::make_unique<LibSvmExamples<double>>(params, files), last);
  }
  return Batched(std::make_unique<LibSvmExamples<float>>(params, files), last);
}

[[maybe_unused]] const IteratorKind& kLibSvm = RegisterIterator<LibSvmParams>(
    "LibSVMIter",
    "Reads batches of csr data from text files whose lines are a label and then index:value "
    "pairs. A bad line is an error that gives its file and number.",
    OpenLibSvm);

}  // namespace
}  // namespace mxnet::io
