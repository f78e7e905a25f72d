// Devices, gradient requests, and the tools that the other headers share.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "mxnet/client.h"

namespace mxnet::cpp {

using client::Error;
using index_t = unsigned;

enum OpReqType : uint8_t { kNullOp, kWriteTo, kWriteInplace, kAddTo };

// The type is int so that a stream prints a number.
enum DeviceType : int { kCPU = 1, kGPU = 2, kCPUPinned = 3 };  // NOLINT(performance-enum-size)

class Context {
 public:
  Context(DeviceType type, int id) : type_(type), id_(id) {}

  static Context cpu(int device_id = 0) { return {kCPU, device_id}; }
  static Context gpu(int device_id = 0) { return {kGPU, device_id}; }

  DeviceType GetDeviceType() const { return type_; }
  int GetDeviceId() const { return id_; }

 private:
  DeviceType type_;
  int id_;
};

namespace detail {

using client::Adopt;
using client::Check;
using client::Get;
using client::GetNames;
using client::Handle;
using client::Pointers;
using client::Require;
using client::Text;
using client::TupleText;

inline bool EndsWith(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

// A parameter's value as the library reads it. A number loses no digit, whatever the locale.
template <class T>
std::string ValueText(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "True" : "False";
  } else if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, char>) {
    std::array<char, 64> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  } else {
    return Text(value);
  }
}

template <class T>
std::string ValueText(const std::vector<T>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const T& value : values) texts.push_back(ValueText(value));
  return TupleText(texts);
}

template <class T>
std::string ValueText(const std::optional<T>& value) {
  return value ? ValueText(*value) : "None";
}

// Writes a value of one of the enums of op.h.
template <class Enum>
std::ostream& WriteChoice(std::ostream& stream, Enum choice,
                          std::initializer_list<const char*> names) {
  const auto index = static_cast<size_t>(choice);
  return index < names.size() ? stream << names.begin()[index] : stream << index;
}

using Params = std::map<std::string, std::string>;

// The two lists in which the C API takes parameters. They point into `params`.
struct ParamLists {
  explicit ParamLists(const Params& params) {
    for (const auto& [key, value] : params) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
  }

  std::vector<const char*> keys;
  std::vector<const char*> values;
};

template <class Object>
std::vector<void*> Handles(const std::vector<Object>& objects) {
  std::vector<void*> handles;
  handles.reserve(objects.size());
  for (const Object& object : objects) handles.push_back(object.GetHandle());
  return handles;
}

// Carries the first exception of a callback past the C API, to the caller of the function that
// ran it on the same thread.
class CallbackFailure {
 public:
  template <class Body>
  static void Catch(const Body& body) noexcept {
    try {
      body();
    } catch (...) {
      if (!pending_) pending_ = std::current_exception();
    }
  }

  // Stands in for Check.
  static void Rethrow(int status) {
    if (pending_) std::rethrow_exception(std::exchange(pending_, nullptr));
    Check(status);
  }

 private:
  static inline thread_local std::exception_ptr pending_;
};

}  // namespace detail
}  // namespace mxnet::cpp
