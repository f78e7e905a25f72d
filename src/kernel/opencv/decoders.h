// JPEG and PNG are decoded by their own libraries. Through OpenCV, those would print their
// complaints, and a JPEG that is cut short would pass for a whole one with a grey end.
#pragma once

#include "kernel/image/backend.h"

namespace mxnet::image {

void DecodeJpeg(std::string_view file, Color color, Order order, Place place);
// Returns the part, within the memory that `place` gave.
View DecodeJpegPart(std::string_view file, Color color, Order order, const Rectangle& part,
                    Rest rest, Place place);
void DecodePng(std::string_view file, Color color, Order order, Place place);

}  // namespace mxnet::image
