// What differs between the record iterators: how an image and its labels become a row of a batch.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "io/image/dice.h"
#include "io/image/draft.h"

namespace mxnet::io {

struct ImageShape {
  int channels = 0;
  int height = 0;
  int width = 0;

  int64_t size() const { return int64_t{channels} * height * width; }
};

// Many threads use one at once.
class ImageTask {
 public:
  virtual ~ImageTask() = default;

  virtual int64_t label_width() const = 0;
  // Leaves `image` in the batch's shape, and fills all of `row`.
  virtual void Prepare(ImageDraft& image, std::span<const float> labels, Dice& dice,
                       std::span<float> row) const = 0;
};

// For checking parameters.
void RequireWithin(std::string_view name, double value, double low, double high);
void RequireAtLeast(std::string_view name, double value, double low);

}  // namespace mxnet::io
