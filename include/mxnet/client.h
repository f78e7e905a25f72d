// What the two C++ APIs share. Like them it is only a header over the C API, so a program need not
// be built by the library's compiler. Its namespace keeps it apart from the library's own names.
#pragma once

#include <cstddef>
#include <locale>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "mxnet/c_api.h"

namespace mxnet::client {

// Every failure: the library's, with its message, or one that these headers find themselves.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Takes the result of a function of the C API.
inline void Check(int status) {
  if (status != 0) throw Error(MXGetLastError());
}

template <class... Parts>
std::string Text(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
void Require(bool condition, const Parts&... parts) {
  if (!condition) throw Error(Text(parts...));
}

// Such as "(2,3)", which is also how an operator takes a list.
template <class Items>
std::string TupleText(const Items& items) {
  std::string text;
  for (const auto& item : items) text += Text(text.empty() ? "" : ",", item);
  return "(" + text + ")";
}

// A handle that the last of its copies frees.
using Handle = std::shared_ptr<void>;

// Calls a function whose last argument receives its one result.
template <class Result, class Function, class... Arguments>
Result Get(Function function, Arguments... arguments) {
  Result result{};
  Check(function(arguments..., &result));
  return result;
}

// Calls a function whose last two arguments receive a list of names.
template <class Function, class... Arguments>
std::vector<std::string> GetNames(Function function, Arguments... arguments) {
  uint32_t count = 0;
  const char** names = nullptr;
  Check(function(arguments..., &count, &names));
  return {names, names + count};
}

// They last as long as `strings` does.
inline std::vector<const char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& text : strings) pointers.push_back(text.c_str());
  return pointers;
}

// Objects that own the handles in a list of arrays. If one cannot be made, all are freed: a
// constructor owns its handle even if it throws.
template <class Object>
std::vector<Object> Adopt(const NDArrayHandle* handles, size_t count) {
  std::vector<Object> objects;
  objects.reserve(count);
  try {
    for (size_t i = 0; i < count; ++i) objects.emplace_back(handles[i]);
  } catch (...) {
    for (size_t i = objects.size() + 1; i < count; ++i) MXNDArrayFree(handles[i]);
    throw;
  }
  return objects;
}

}  // namespace mxnet::client
