// MNISTIter.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "io/batching.h"
#include "io/tables/mnist_file.h"
#include "storage/random.h"

namespace mxnet::io {
namespace {

struct MnistParams : IteratorParams {
  std::string image;
  std::string label;
  int64_t batch_size;
  bool shuffle;
  bool flat;
  int64_t seed;
  bool silent;
  int64_t num_parts;
  int64_t part_index;
  std::optional<DType> dtype;

  static void Declare(Fields<MnistParams>& fields) {
    using P = MnistParams;
    fields.Optional("image", &P::image, "./train-images-idx3-ubyte",
                    "The IDX file of images, which may be gzipped.");
    fields.Optional("label", &P::label, "./train-labels-idx1-ubyte", "That of their labels.");
    fields.Optional("batch_size", &P::batch_size, "128", "The images in a batch.");
    fields.Optional("shuffle", &P::shuffle, "True",
                    "Whether to shuffle the images, once: every epoch has the same order.");
    fields.Optional("flat", &P::flat, "False",
                    "Whether an image is a vector, and not of shape (1, height, width).");
    fields.Optional("seed", &P::seed, "0", "Decides the shuffled order.");
    fields.Optional("silent", &P::silent, "False", "Whether not to say what was loaded.");
    fields.Optional("num_parts", &P::num_parts, "1", "The runs into which the images are divided.");
    fields.Optional("part_index", &P::part_index, "0", "The run to read.");
    DeclareShared(fields);
    fields.Optional("dtype", &P::dtype, "None",
                    "Of data and labels: a floating-point type. None is float32.");
  }
};

// Holds the images as bytes, a quarter of their size in a batch.
class MnistExamples final : public ExampleSource {
 public:
  explicit MnistExamples(const MnistParams& params)
      : images_(ReadIdxFile(params.image, 3)), labels_(ReadIdxFile(params.label, 1)) {
    const Shape& shape = images_.shape();
    const int64_t count = shape[0];
    Require(count == labels_.size(), params.image, " has ", count, " images, but ", params.label,
            " has ", labels_.size(), " labels");
    const DType dtype = params.dtype.value_or(DType::kFloat32);
    const Dims image = params.flat ? Dims{shape.Size(1, 3)} : Dims{1, shape[1], shape[2]};
    spec_ = {.data = BatchOf(params.batch_size, image, dtype),
             .label = BatchOf(params.batch_size, {}, dtype)};

    Require(params.num_parts <= count, "num_parts is ", params.num_parts, ", but ", params.image,
            " has ", count, " images");
    const auto start_of = [&](uint64_t part) { return count * part / params.num_parts; };
    order_.resize(start_of(params.part_index + 1) - start_of(params.part_index));
    std::iota(order_.begin(), order_.end(), start_of(params.part_index));
    Require(std::ssize(order_) >= params.batch_size, "batch_size is ", params.batch_size,
            ", but there are only ", order_.size(), " images to read from ", params.image);
    if (params.shuffle) Shuffle({.key = static_cast<uint64_t>(params.seed)});
    if (!params.silent) {
      const std::string note = Text("MNISTIter: ", order_.size(), " images, in batches of shape ",
                                    spec_.data.shape, params.shuffle ? ", shuffled\n" : "\n");
      std::ignore = std::fputs(note.c_str(), stderr);
    }
  }

  BatchSpec spec() const override { return spec_; }
  void Rewind(int64_t /*pass*/) override { next_ = 0; }

  int64_t Fill(Batch& batch, int64_t row) override {
    const int64_t pixels = images_.shape().Size(1, 3);
    const uint8_t* const images = images_.tensor().data<uint8_t>();
    const uint8_t* const labels = labels_.tensor().data<uint8_t>();
    DispatchAll(spec_.data.dtype, [&]<class T>(T) {
      if constexpr (!std::is_integral_v<T>) {
        T* const data = batch.data.tensor().data<T>();
        T* const label = batch.label.tensor().data<T>();
        for (; row < std::ssize(batch.index) && next_ < order_.size(); ++row) {
          const uint64_t index = batch.index[row] = order_[next_++];
          const uint8_t* const image = images + (index * pixels);
          std::transform(image, image + pixels, data + (row * pixels), [](uint8_t pixel) {
            return static_cast<T>(static_cast<float>(pixel) / 256);
          });
          label[row] = static_cast<T>(static_cast<float>(labels[index]));
        }
      }
    });
    return row;
  }

 private:
  // Not std::shuffle, whose order differs between standard libraries.
  void Shuffle(const RandomStream& random) {
    for (size_t left = order_.size(); left > 1; --left) {
      const auto bits = random.Bits(left);
      std::swap(order_[left - 1], order_[(uint64_t{bits[0]} << 32 | bits[1]) % left]);
    }
  }

  const NDArray images_;
  const NDArray labels_;
  BatchSpec spec_;
  std::vector<uint32_t> order_;
  size_t next_ = 0;
};

std::unique_ptr<BatchSource> OpenMnist(const MnistParams& params) {
  CheckPart(params.part_index, params.num_parts);
  const DType dtype = params.dtype.value_or(DType::kFloat32);
  Require(IsFloat(dtype), "dtype is ", dtype, "; expected a floating-point type");
  return Batched(std::make_unique<MnistExamples>(params), LastBatch::kDrop);
}

[[maybe_unused]] const IteratorKind& kMnist = RegisterIterator<MnistParams>(
    "MNISTIter",
    "Reads images and labels in the format of MNIST. Pixels are divided by 256. Images that do "
    "not fill a last batch are left out.",
    OpenMnist);

}  // namespace
}  // namespace mxnet::io
