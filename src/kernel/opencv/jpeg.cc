#include "kernel/opencv/jpeg.h"

#include <jerror.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "kernel/opencv/decoders.h"

namespace mxnet::image {
namespace {

// Each scan goes over the whole image, and may take only a few bytes. Encoders write about ten.
constexpr int kMaxScans = 500;

jpeg_decompress_struct& StateOf(j_common_ptr common) {
  return *reinterpret_cast<j_decompress_ptr>(common);
}

[[noreturn]] void Throw(j_common_ptr common) {
  const int code = common->err->msg_code;
  const bool has_ended = common->client_data != nullptr;
  Require(!has_ended && code != JWRN_JPEG_EOF, "the JPEG image is cut short");
  std::array<char, JMSG_LENGTH_MAX> message{};
  common->err->format_message(common, message.data());
  Fail("the JPEG image is damaged or of an unsupported kind: ", message.data());
}

// Some cameras leave a few bytes, or a run of zeros, after the pixels. More than that is left over
// when damage has made the decoder lose its place.
bool AreStrayBytesPadding(const jpeg_decompress_struct& info) {
  constexpr int kFew = 8;
  const int count = info.err->msg_parm.i[0];
  if (info.input_scan_number == 0 || count <= kFew) return true;
  if (info.client_data != nullptr) return false;
  const JOCTET* marker = info.src->next_input_byte - 2;
  return std::all_of(marker - kFew, marker, [](JOCTET byte) { return byte == 0; });
}

void JudgeMessage(j_common_ptr common, int level) {
  if (level >= 0) return;  // Only a trace.
  jpeg_decompress_struct& info = StateOf(common);
  switch (common->err->msg_code) {
    case JWRN_ADOBE_XFORM:
    case JWRN_JFIF_MAJOR:
    case JWRN_NOT_SEQUENTIAL:
      return;
    case JWRN_EXTRANEOUS_DATA:
      if (AreStrayBytesPadding(info)) return;
      break;
    case JWRN_JPEG_EOF:
      // A single Huffman scan may lack only its end marker. If it lacks pixels, a warning follows.
      if (info.output_scan_number == 0 || info.arith_code != 0) break;
      common->client_data = common;  // Notes that the data has ended.
      return;
    default:
      break;
  }
  Throw(common);
}

void LimitScans(j_common_ptr common) {
  Require(StateOf(common).input_scan_number <= kMaxScans, "the JPEG image has more than ",
          kMaxScans, " scans");
}

// Inks are stored inverted, as Adobe's programs write them. The rounding is OpenCV's.
void ConvertInks(const uint8_t* inks, Order order, const View& target, uint8_t* to) {
  for (int x = 0; x < target.width; ++x, inks += 4, to += target.channels) {
    const auto light = [&](int ink) { return inks[3] - (((255 - inks[ink]) * inks[3]) >> 8); };
    if (target.channels == 1) {
      *to = ((light(0) * 4899) + (light(1) * 9617) + (light(2) * 1868) + 8192) >> 14;
    } else {
      for (int i = 0; i < 3; ++i) to[i] = light(order == Order::kRgb ? i : 2 - i);
    }
  }
}

}  // namespace

JpegReader::JpegReader(std::string_view file) {
  state_.info.err = jpeg_std_error(&state_.errors);
  state_.errors.error_exit = Throw;
  state_.errors.emit_message = JudgeMessage;
  jpeg_create_decompress(&state_.info);
  state_.progress.progress_monitor = LimitScans;
  state_.info.progress = &state_.progress;
  jpeg_mem_src(&state_.info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_read_header(&state_.info, TRUE);
}

void DecodeJpeg(std::string_view file, Color color, Order order, Place place) {
  JpegReader reader(file);
  jpeg_decompress_struct& info = reader.info();
  const bool is_grey =
      color == Color::kGrey || (color == Color::kUnchanged && info.num_components == 1);
  const bool has_inks = info.num_components == 4;
  const J_COLOR_SPACE colors = order == Order::kRgb ? JCS_EXT_RGB : JCS_EXT_BGR;
  info.out_color_space = has_inks ? JCS_CMYK : is_grey ? JCS_GRAYSCALE : colors;
  const View target = place(
      {static_cast<int>(info.image_height), static_cast<int>(info.image_width), is_grey ? 1 : 3});
  jpeg_start_decompress(&info);
  std::vector<uint8_t> inks(has_inks ? size_t{4} * target.width : 0);
  for (int y = 0; y < target.height; ++y) {
    JSAMPROW row = has_inks ? inks.data() : target.row(y);
    jpeg_read_scanlines(&info, &row, 1);
    if (has_inks) ConvertInks(inks.data(), order, target, target.row(y));
  }
  jpeg_finish_decompress(&info);
}

}  // namespace mxnet::image
