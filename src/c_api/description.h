// An operator's or an iterator's arguments, in the words that generators of bindings read.
#pragma once

#include <span>
#include <string>

#include "c_api/results.h"
#include "operator/op.h"

namespace mxnet::c_api {

class Description {
 public:
  Description(std::string_view name, std::string_view doc, std::span<const Field> fields,
              std::span<const InputInfo> inputs = {}, bool is_variadic = false);

  const char* name() const { return name_.c_str(); }
  // Refuses a null pointer. What it gives lasts as long as the description.
  void Give(const char** name, const char** description, uint32_t* num_args,
            const char*** arg_names, const char*** arg_type_infos, const char*** arg_descriptions);

 private:
  std::string name_;
  std::string doc_;
  StringList names_;
  StringList types_;
  StringList docs_;
};

}  // namespace mxnet::c_api
