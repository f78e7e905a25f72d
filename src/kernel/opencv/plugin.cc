#include "base/plugin.h"

#include <algorithm>
#include <opencv2/core.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <vector>

#include "base/error.h"
#include "kernel/image/tiff.h"
#include "kernel/opencv/decoders.h"

namespace mxnet::image {
namespace {

// Every call into OpenCV goes through here.
void WithOpenCv(FunctionRef<void()> body) {
  const ForkDelay delay;
  try {
    body();
  } catch (const cv::Exception& error) {
    Fail("OpenCV cannot process the image: ", error.err);
  }
}

cv::Mat Wrap(const View& view) {
  constexpr std::array kDepths = {CV_8U, CV_8S, CV_16U, CV_32S, CV_32F, CV_64F};
  return {view.height, view.width,
          CV_MAKETYPE(kDepths[static_cast<size_t>(view.depth)], view.channels), view.data,
          static_cast<size_t>(view.stride)};
}

cv::Scalar ToScalar(const Fill& fill) { return {fill[0], fill[1], fill[2], fill[3]}; }

void SwapRedAndBlue(const cv::Mat& source, cv::OutputArray target) {
  cv::cvtColor(source, target, source.channels() == 4 ? cv::COLOR_BGRA2RGBA : cv::COLOR_BGR2RGB);
}

void DecodeOther(std::string_view file, Color color, Order order, Place place) {
  Require(file.size() <= INT32_MAX, "an image of this format cannot be larger than 2 GiB");
  const int flags = color == Color::kUnchanged
                        ? cv::IMREAD_UNCHANGED
                        : (color == Color::kGrey ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR) |
                              cv::IMREAD_IGNORE_ORIENTATION;
  const cv::_InputArray bytes(reinterpret_cast<const uint8_t*>(file.data()),
                              static_cast<int>(file.size()));
  cv::Mat pixels;
  WithOpenCv([&] { pixels = cv::imdecode(bytes, flags); });
  Require(!pixels.empty(), "the image is damaged, cut short or of an unsupported kind");
  Require(pixels.depth() == CV_8U || pixels.depth() == CV_16U,
          "the image's values are not unsigned integers of up to 16 bits");
  const View target = place({pixels.rows, pixels.cols, pixels.channels(),
                             pixels.depth() == CV_8U ? Depth::kUint8 : Depth::kUint16});
  WithOpenCv([&] {
    if (order == Order::kRgb && target.channels >= 3) {
      SwapRedAndBlue(pixels, Wrap(target));
    } else {
      pixels.copyTo(Wrap(target));
    }
  });
}

// libtiff multiplies colours by their opacity, unless the file says that this has been done.
void DecodeTiff(std::string_view file, Color color, Order order, Place place) {
  constexpr int kExtraSamples = 338;
  constexpr char kMultipliedAlpha = 1;
  constexpr char kStraightAlpha = 2;
  const TiffField extra = FindTiffField(file, kExtraSamples);
  std::string relabelled;
  if (extra.value == kStraightAlpha) {
    relabelled = file;
    relabelled[extra.low_byte_at] = kMultipliedAlpha;
    file = relabelled;
  }
  DecodeOther(file, color, order, place);
}

void DecodeAny(std::string_view file, Format format, Color color, Order order, Place place) {
  const auto decode = format == Format::kJpeg   ? DecodeJpeg
                      : format == Format::kPng  ? DecodePng
                      : format == Format::kTiff ? DecodeTiff
                                                : DecodeOther;
  decode(file, color, order, place);
}

std::string EncodeAny(const View& source, Order order, Format format, int quality) {
  std::vector<uint8_t> file;
  WithOpenCv([&] {
    cv::Mat pixels;
    if (order == Order::kRgb && source.channels >= 3) {
      SwapRedAndBlue(Wrap(source), pixels);
    } else {
      pixels = Wrap(source);
    }
    const bool is_png = format == Format::kPng;
    const int option = is_png ? cv::IMWRITE_PNG_COMPRESSION : cv::IMWRITE_JPEG_QUALITY;
    Require(cv::imencode(is_png ? ".png" : ".jpg", pixels, file, {option, quality}),
            "cannot encode the image");
  });
  return {file.begin(), file.end()};
}

void ResizeDirectly(const cv::Mat& source, const cv::Mat& target, Interpolation interpolation) {
  cv::resize(source, target, target.size(), 0, 0, static_cast<int>(interpolation));
}

// OpenCV interpolates neither signed integers nor, by area, more than four channels.
void ResizeEachChannel(const cv::Mat& source, cv::Mat target, Interpolation interpolation) {
  std::vector<cv::Mat> planes;
  cv::split(source, planes);
  for (cv::Mat& plane : planes) {
    if (source.depth() == CV_8S || source.depth() == CV_32S) plane.convertTo(plane, CV_64F);
    const cv::Mat resized(target.size(), plane.type());
    ResizeDirectly(plane, resized, interpolation);
    resized.convertTo(plane, source.depth());
  }
  cv::merge(planes, target);
}

void ResizeAny(const View& source, const View& target, Interpolation interpolation) {
  const bool is_signed = source.depth == Depth::kInt8 || source.depth == Depth::kInt32;
  const bool is_direct = !is_signed && source.channels <= 4;
  WithOpenCv([&] {
    if (is_direct) {
      ResizeDirectly(Wrap(source), Wrap(target), interpolation);
    } else {
      ResizeEachChannel(Wrap(source), Wrap(target), interpolation);
    }
  });
}

void Warp(const View& source, const View& target, const std::array<double, 6>& matrix,
          Interpolation interpolation, const Fill& fill) {
  WithOpenCv([&] {
    cv::warpAffine(Wrap(source), Wrap(target), cv::Matx23d(matrix.data()),
                   {target.width, target.height}, static_cast<int>(interpolation),
                   cv::BORDER_CONSTANT, ToScalar(fill));
  });
}

void Surround(const View& source, const View& target, int top, int left, Border border,
              const Fill& fill) {
  WithOpenCv([&] {
    cv::copyMakeBorder(Wrap(source), Wrap(target), top, target.height - source.height - top, left,
                       target.width - source.width - left, static_cast<int>(border),
                       ToScalar(fill));
  });
}

template <int kForRgb, int kForBgr>
void ConvertColors(const View& source, Order order, const View& target) {
  WithOpenCv(
      [&] { cv::cvtColor(Wrap(source), Wrap(target), order == Order::kRgb ? kForRgb : kForBgr); });
}

constexpr Backend kBackend = {
    .decode = DecodeAny,
    .decode_jpeg_part = DecodeJpegPart,
    .encode = EncodeAny,
    .resize = ResizeAny,
    .warp_affine = Warp,
    .add_border = Surround,
    .to_hls = ConvertColors<cv::COLOR_RGB2HLS, cv::COLOR_BGR2HLS>,
    .from_hls = ConvertColors<cv::COLOR_HLS2RGB, cv::COLOR_HLS2BGR>,
};

}  // namespace
}  // namespace mxnet::image

MXWEAVE_PLUGIN {
  [[maybe_unused]] static const bool is_set_up = [] {
    // Callers share images among their own threads, within the CPU budget, and report errors.
    cv::setNumThreads(0);
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
    return true;
  }();
  return &mxnet::image::kBackend;
}
