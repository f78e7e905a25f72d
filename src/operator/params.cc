#include "operator/params.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/parse.h"

namespace mxnet {
namespace {

template <class T>
bool ParseInto(std::string_view text, T& value) {
  const std::optional<T> number = ParseNumber<T>(text);
  if (number) value = *number;
  return number.has_value();
}

std::string_view TrimNumber(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return text;
}

// Reads "(1, 2)", "[1,2]", "(1,)", "()", "None" and a bare "1".
template <class List>
bool ParseTuple(std::string_view text, List& items) {
  items.clear();
  text = Trim(text);
  if (text == "None") return true;
  if ((text.starts_with('(') && text.ends_with(')')) ||
      (text.starts_with('[') && text.ends_with(']'))) {
    text = Trim(text.substr(1, text.size() - 2));
  } else if (text.empty()) {
    return false;
  }
  while (!text.empty()) {
    const size_t comma = std::min(text.find(','), text.size());
    if (!ParseValue(text.substr(0, comma), items.emplace_back())) return false;
    text = Trim(text.substr(std::min(comma + 1, text.size())));
  }
  return true;
}

}  // namespace

Attrs With(Attrs attrs, const Attrs& changes) {
  for (const Attr& change : changes) {
    std::erase_if(attrs, [&](const Attr& attr) { return attr.key == change.key; });
    attrs.push_back(change);
  }
  return attrs;
}

bool ParseValue(std::string_view text, bool& value) {
  const std::string word = LowerCase(Trim(text));
  value = word == "1" || word == "true";
  return value || word == "0" || word == "false";
}

bool ParseValue(std::string_view text, int64_t& value) {
  text = TrimNumber(text);
  if (text.ends_with('L')) text.remove_suffix(1);  // As Python 2 wrote long integers.
  return ParseInto(text, value);
}

bool ParseValue(std::string_view text, double& value) { return ParseInto(TrimNumber(text), value); }

bool ParseValue(std::string_view text, Scalar& value) {
  if (int64_t integer = 0; ParseValue(text, integer) && Trim(text) != "-0") {
    value = Scalar::Integer(integer);
  } else if (double real = 0; ParseValue(text, real)) {
    value = Scalar::Real(real);
  } else if (bool flag = false; ParseValue(text, flag)) {
    value = Scalar::Integer(flag ? 1 : 0);
  } else {
    return false;
  }
  return true;
}

bool ParseValue(std::string_view text, std::string& value) {
  value = text;
  return true;
}

bool ParseValue(std::string_view text, DType& value) {
  value = DTypeFromName(Trim(text)).value_or(DType::kUnknown);
  return value != DType::kUnknown;
}

bool ParseValue(std::string_view text, Dims& value) { return ParseTuple(text, value); }
bool ParseValue(std::string_view text, Reals& value) { return ParseTuple(text, value); }
bool ParseValue(std::string_view text, OptionalDims& value) { return ParseTuple(text, value); }

std::string Field::Expectation() const {
  if (parse == nullptr) return Text("one of '", Join(choices, "', '"), "'");
  return Text(type_name, allows_none ? ", or None" : "");
}

void Field::Parse(std::string_view text, void* params) const {
  void* value = static_cast<std::byte*>(params) + offset;
  if (parse != nullptr) {
    if (parse(text, value)) return;
  } else if (const auto choice = std::ranges::find(choices, Trim(text)); choice != choices.end()) {
    *static_cast<uint8_t*>(value) = static_cast<uint8_t>(choice - choices.begin());
    return;
  }
  Fail(name, " is '", text, "'; expected ", Expectation());
}

}  // namespace mxnet
