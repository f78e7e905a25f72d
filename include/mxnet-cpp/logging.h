// The few names of dmlc-core that programs for MXNet's cpp-package take for granted: LG, LOG, the
// CHECK macros, dmlc::Error and dmlc::optional. The API itself uses none. To have them from
// dmlc-core or another logging library, include that first, or define MXNET_CPP_NO_LOGGING.
#pragma once

#include <array>
#include <ctime>
#include <functional>
#include <iostream>
#include <optional>
#include <sstream>
#include <string>

#include "mxnet-cpp/base.h"

namespace mxnet::cpp::detail {

// The macros give the finished text to one of these two with &=, which binds more loosely than <<.
struct LogLine {
  void operator&=(const std::ostream& text) const {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    localtime_r(&now, &local);
    std::array<char, 16> time{};
    std::strftime(time.data(), time.size(), "[%T] ", &local);
    // One write, so that the lines of several threads stay whole.
    std::cerr << Text(time.data(), static_cast<const std::ostringstream&>(text).str(), '\n');
  }
};

struct FatalLine {
  [[noreturn]] void operator&=(const std::ostream& text) const {
    throw Error(static_cast<const std::ostringstream&>(text).str());
  }
};

// Nothing if the comparison holds, and otherwise the two values.
template <class Left, class Right, class Compare>
std::optional<std::string> Mismatch(const Left& left, const Right& right, Compare compare) {
  if (compare(left, right)) return std::nullopt;
  return Text(" (", left, " vs. ", right, ") ");
}

}  // namespace mxnet::cpp::detail

#if !defined(MXNET_CPP_NO_LOGGING) && !defined(DMLC_LOGGING_H_)

namespace dmlc {
using Error = mxnet::cpp::Error;
using std::nullopt;
using std::optional;
}  // namespace dmlc

// NOLINTBEGIN(bugprone-macro-parentheses): each is the start of an expression that goes on with <<.
#define MXNET_CPP_LINE(Sink) \
  ::mxnet::cpp::detail::Sink() &= std::ostringstream() << __FILE__ << ':' << __LINE__ << ": "

#ifndef LOG
#define MXNET_CPP_LOG_INFO MXNET_CPP_LINE(LogLine)
#define MXNET_CPP_LOG_WARNING MXNET_CPP_LINE(LogLine) << "Warning: "
#define MXNET_CPP_LOG_ERROR MXNET_CPP_LINE(LogLine) << "Error: "
#define MXNET_CPP_LOG_FATAL MXNET_CPP_LINE(FatalLine)
#define LOG(severity) MXNET_CPP_LOG_##severity
#endif

#ifndef LG
#define LG LOG(INFO)
#endif

#ifndef CHECK
// A failure throws, so these loops never repeat; unlike an `if`, they cannot capture an `else`.
#define CHECK(condition) \
  while (!(condition)) MXNET_CPP_LINE(FatalLine) << "Check failed: " #condition " "
#define MXNET_CPP_COMPARE(left, op, right)                                                     \
  while (const auto mxnet_mismatch = ::mxnet::cpp::detail::Mismatch(left, right, std::op<>())) \
  MXNET_CPP_LINE(FatalLine) << "Check failed: " #left " " #op " " #right << *mxnet_mismatch
#define CHECK_EQ(left, right) MXNET_CPP_COMPARE(left, equal_to, right)
#define CHECK_NE(left, right) MXNET_CPP_COMPARE(left, not_equal_to, right)
#define CHECK_LT(left, right) MXNET_CPP_COMPARE(left, less, right)
#define CHECK_LE(left, right) MXNET_CPP_COMPARE(left, less_equal, right)
#define CHECK_GT(left, right) MXNET_CPP_COMPARE(left, greater, right)
#define CHECK_GE(left, right) MXNET_CPP_COMPARE(left, greater_equal, right)
#endif
// NOLINTEND(bugprone-macro-parentheses)

#endif
