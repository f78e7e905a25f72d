#include "c_api/description.h"

#include <map>

namespace mxnet::c_api {
namespace {

std::string ChoicesText(std::span<const std::string_view> choices, bool allows_none) {
  return Text("{", allows_none ? "None, " : "", "'", Join(choices, "', '"), "'}");
}

std::string TypeText(const Field& field) {
  if (!field.choices.empty()) return ChoicesText(field.choices, false);
  if (field.type_name == kTypeName<DType>) {
    std::vector<std::string_view> names;
    for (int code = 0; code <= static_cast<int>(DType::kBFloat16); ++code) {
      if (const std::optional<DType> dtype = DTypeFromCode(code)) names.push_back(ToString(*dtype));
    }
    return ChoicesText(names, field.allows_none);
  }
  const std::map<std::string_view, std::string_view> spellings = {
      {kTypeName<bool>, "boolean"},
      {kTypeName<int64_t>, "int"},
      {kTypeName<double>, "double"},
      {kTypeName<std::string>, "string"},
      {kTypeName<Dims>, "Shape(tuple)"},
      {kTypeName<Reals>, "tuple of <double>"},
      {kTypeName<OptionalDims>, "tuple of <int or None>"},
  };
  return Text(spellings.at(field.type_name), field.allows_none ? " or None" : "");
}

std::string FieldText(const Field& field) {
  const std::string type = TypeText(field);
  if (field.default_text == nullptr) return Text(type, ", required");
  // Generators that were written for MXNet expect a digit.
  if (bool flag = false; type.starts_with("boolean") && ParseValue(field.default_text, flag)) {
    return Text(type, ", optional, default=", flag ? 1 : 0);
  }
  const bool is_text = type.starts_with('{') || type.starts_with("string");
  const bool is_none = field.allows_none && std::string_view(field.default_text) == "None";
  const char* const quote = is_text && !is_none ? "'" : "";
  return Text(type, ", optional, default=", quote, field.default_text, quote);
}

}  // namespace

Description::Description(std::string_view name, std::string_view doc, std::span<const Field> fields,
                         std::span<const InputInfo> inputs, bool is_variadic)
    : name_(name), doc_(doc) {
  std::vector<std::string> names;
  std::vector<std::string> types;
  std::vector<std::string> docs;
  for (const InputInfo& input : inputs) {
    names.emplace_back(input.name);
    types.emplace_back(is_variadic ? "NDArray-or-Symbol[]" : "NDArray-or-Symbol");
    docs.emplace_back(input.doc);
  }
  for (const Field& field : fields) {
    names.emplace_back(field.name);
    types.push_back(FieldText(field));
    docs.emplace_back(field.doc);
  }
  names_ = StringList(std::move(names));
  types_ = StringList(std::move(types));
  docs_ = StringList(std::move(docs));
}

void Description::Give(const char** name, const char** description, uint32_t* num_args,
                       const char*** arg_names, const char*** arg_type_infos,
                       const char*** arg_descriptions) {
  MXNET_NOT_NULL(name, description, num_args, arg_names, arg_type_infos, arg_descriptions);
  *name = name_.c_str();
  *description = doc_.c_str();
  names_.Give(num_args, arg_names);
  *arg_type_infos = types_.data();
  *arg_descriptions = docs_.data();
}

}  // namespace mxnet::c_api
