// The callbacks that a client gives for a custom operator's description, or for an instance of it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "mxnet/c_api/custom.h"

namespace mxnet::c_api {

// Owns the client's object: its first callback, which deletes that, is called at the end.
class CallbackList {
 public:
  // `fill` is the callback called `name`, with all but its list given. It returns the status.
  template <class Filler>
  CallbackList(std::string op_type, std::string_view name, const Filler& fill)
      : op_type_(std::move(op_type)) {
    MXCallbackList list = {};
    RequireSuccess(fill(&list) != 0, name);
    Take(list, name);
  }
  CallbackList(const CallbackList&) = delete;
  CallbackList& operator=(const CallbackList&) = delete;
  ~CallbackList();

  const std::string& op_type() const { return op_type_; }
  bool Has(size_t index) const {
    return index < entries_.size() && entries_[index].function != nullptr;
  }

  // Whether it succeeded. `name` is the callback's, for errors.
  template <class Function, class... Arguments>
  bool Try(size_t index, std::string_view name, Arguments... arguments) const {
    Expect(Has(index), name, "is missing");
    const auto [function, state] = entries_[index];
    return reinterpret_cast<Function>(function)(arguments..., state) != 0;
  }

  template <class Function, class... Arguments>
  void Call(size_t index, std::string_view name, Arguments... arguments) const {
    RequireSuccess(Try<Function>(index, name, arguments...), name);
  }

  template <class... Parts>
  void Expect(bool condition, std::string_view name, const Parts&... fault) const {
    Require(condition, "the callback ", name, " of the custom operator ", op_type_, " ", fault...);
  }
  void RequireSuccess(bool succeeded, std::string_view name) const {
    Expect(succeeded, name, "failed");
  }

 private:
  struct Entry {
    void (*function)();
    void* state;
  };

  void Take(const MXCallbackList& list, std::string_view name);

  std::string op_type_;
  std::vector<Entry> entries_;
};

}  // namespace mxnet::c_api
