// Writes mxnet-cpp/op.h: a typed function for each operator in the library's registry, which it
// reads through the C API.
//
//   generate_cpp_operators FILE

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "mxnet/client.h"

namespace {

using mxnet::client::Check;
using mxnet::client::Require;
using mxnet::client::Text;

constexpr std::string_view kPreamble = R"(// Generated from the library's registry of operators.
//
// Each operator has a function that names its node, and one that picks a name. Inputs come first,
// then the required parameters, then the others. Symbol() leaves an input out.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "mxnet-cpp/operator.h"
#include "mxnet-cpp/shape.h"
#include "mxnet-cpp/symbol.h"

namespace mxnet::cpp {
)";

// An input or a parameter, as the registry describes it.
struct Argument {
  std::string name;
  std::string doc;
  std::string type;  // Without " or None".
  bool allows_none = false;
  std::optional<std::string> default_text;  // Without quotes.

  bool is_input() const { return type.starts_with("NDArray"); }
  bool is_choice() const { return type.starts_with('{'); }
  bool is_required() const { return !is_input() && !default_text; }
};

struct Operator {
  std::string name;
  std::string doc;
  std::vector<Argument> arguments;  // In the order of the function's.
};

std::vector<std::string> Split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (size_t begin = text.find_first_not_of(separators); begin != std::string_view::npos;) {
    const size_t end = text.find_first_of(separators, begin);
    parts.emplace_back(text.substr(begin, end - begin));
    begin = text.find_first_not_of(separators, end);
  }
  return parts;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator = ", ") {
  std::string text;
  for (const std::string& part : parts) text.append(text.empty() ? "" : separator).append(part);
  return text;
}

bool RemoveSuffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.resize(text.size() - suffix.size());
  return true;
}

Argument ReadArgument(const char* name, const char* type, const char* doc) {
  constexpr std::string_view kOptional = ", optional, default=";
  Argument argument{.name = name, .doc = doc, .type = type};
  if (const size_t place = argument.type.find(kOptional); place != std::string::npos) {
    const std::string text = argument.type.substr(place + kOptional.size());
    argument.default_text = text.starts_with('\'') ? text.substr(1, text.size() - 2) : text;
    argument.type.resize(place);
  } else {
    RemoveSuffix(argument.type, ", required");
  }
  argument.allows_none = RemoveSuffix(argument.type, " or None");
  return argument;
}

Operator ReadOperator(const std::string& alias) {
  const char* name = nullptr;
  const char* doc = nullptr;
  const char* count_key = nullptr;
  const char** names = nullptr;
  const char** types = nullptr;
  const char** docs = nullptr;
  uint32_t count = 0;
  Check(MXSymbolGetAtomicSymbolInfo(mxnet::client::Get<OpHandle>(NNGetOpHandle, alias.c_str()),
                                    &name, &doc, &count, &names, &types, &docs, &count_key));
  Operator op{.name = alias, .doc = doc};
  for (uint32_t i = 0; i < count; ++i) {
    if (i > 0 && std::string_view(types[i]).ends_with("[]")) continue;  // One list holds them all.
    op.arguments.push_back(ReadArgument(names[i], types[i], docs[i]));
  }
  // As in MXNet, add_n and its like take only the list.
  if (count == 2 && op.arguments[1].name == count_key) op.arguments.pop_back();
  std::ranges::stable_partition(op.arguments,
                                [](const Argument& argument) { return !argument.default_text; });
  return op;
}

// Also those such as _Plus and _MaximumScalar, which programs for MXNet's cpp-package call.
bool IsPublic(const std::string& name) {
  if (!name.starts_with('_')) return true;
  return std::isupper(name[1]) != 0 && name.find('_', 1) == std::string::npos;
}

std::string Capitalised(std::string word) {
  if (!word.empty()) word[0] = static_cast<char>(std::toupper(word[0]));
  return word;
}

// Such as PoolingPoolType.
std::string EnumName(const Operator& op, const Argument& argument) {
  std::string name = Capitalised(op.name);
  for (const std::string& word : Split(argument.name, "_")) name += Capitalised(word);
  return name;
}

std::string Enumerator(std::string choice) {
  std::ranges::replace_if(choice, [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return "k" + Capitalised(choice);
}

std::string NumberLiteral(const std::string& text) {
  if (!text.ends_with("inf")) return text;
  return Text(text.starts_with('-') ? "-" : "", "std::numeric_limits<double>::infinity()");
}

// An argument as C++ has it.
struct Parameter {
  std::string type;
  std::string default_value;  // Empty if it has none.
  bool is_cheap = true;       // To copy.
};

Parameter Translate(const Operator& op, const Argument& argument) {
  const std::string& type = argument.type;
  const std::string text = argument.default_text.value_or("");
  const std::vector<std::string> items = Split(text == "None" ? "" : text, "()[], ");
  Parameter result;
  if (argument.is_choice()) {
    result = {EnumName(op, argument), Text(EnumName(op, argument), "::", Enumerator(text))};
  } else if (type == "boolean") {
    result = {"bool", text == "True" || text == "true" || text == "1" ? "true" : "false"};
  } else if (type == "int") {
    result = {"int64_t", text};
  } else if (type == "double") {
    result = {"double", NumberLiteral(text)};
  } else if (type == "string") {
    result = {"std::string", Text('"', text, '"'), false};
  } else if (type == "Shape(tuple)" || type == "tuple of <int or None>") {
    result = {"Shape", Text("Shape(", Join(items), ")"), false};
  } else {
    Require(type == "tuple of <double>", op.name, ": ", argument.name, " has the unknown type ",
            type);
    result = {"std::vector<double>", Text("{", Join(items), "}"), false};
  }
  if (argument.allows_none) {
    result.type = Text("std::optional<", result.type, ">");
    if (text == "None") result.default_value = "std::nullopt";
  }
  if (!argument.default_text) result.default_value.clear();
  return result;
}

class HeaderWriter {
 public:
  void Add(const Operator& op) {
    for (const Argument& argument : op.arguments) {
      if (argument.is_choice()) WriteEnum(EnumName(op, argument), argument.type);
    }
    out_ << '\n';
    WriteComment(op.doc);
    for (const Argument& argument : op.arguments) {
      WriteComment(Text("  ", argument.name, ": ", argument.doc));
    }
    WriteFunctions(op);

    // A required choice may also be given as text: Activation(x, "relu").
    Operator with_text = op;
    bool differs = false;
    for (Argument& argument : with_text.arguments) {
      if (!argument.is_choice() || !argument.is_required()) continue;
      argument.type = "string";
      differs = true;
    }
    if (differs) WriteFunctions(with_text);
  }

  std::string Finish() const {
    return Text(kPreamble, out_.str(), "\n}  // namespace mxnet::cpp\n");
  }

 private:
  void WriteComment(const std::string& text) {
    for (std::string& line : Split(text, "\n")) {
      RemoveSuffix(line, "\\");  // It would carry the comment on to the next line.
      out_ << "// " << line << '\n';
    }
  }

  void WriteEnum(const std::string& name, const std::string& type) {
    // Cast and cast, for one, share an enum.
    const auto [known, is_new] = enums_.emplace(name, type);
    Require(known->second == type, "two different enums would be called ", name);
    if (!is_new) return;
    std::vector<std::string> enumerators;
    std::vector<std::string> texts;
    for (const std::string& choice : Split(type, "{}', ")) {
      enumerators.push_back(Enumerator(choice));
      texts.push_back(Text('"', choice, '"'));
    }
    out_ << "\nenum class " << name << " : uint8_t { " << Join(enumerators) << " };\n"
         << "inline std::ostream& operator<<(std::ostream& stream, " << name << " choice) {\n"
         << "  return detail::WriteChoice(stream, choice, {" << Join(texts) << "});\n}\n";
  }

  void WriteFunctions(const Operator& op) {
    const bool has_required = std::ranges::any_of(op.arguments, &Argument::is_required);
    std::vector<std::string> declarations;
    std::vector<std::string> names;
    std::string steps;
    for (const Argument& argument : op.arguments) {
      const std::string& name = argument.name;
      Parameter parameter;
      if (argument.type.ends_with("[]")) {
        parameter = {"std::vector<Symbol>", "", false};
        steps += Text("(", name, ")");
      } else if (argument.is_input()) {
        parameter = {"Symbol", has_required || names.empty() ? "" : "Symbol()", false};
        steps += Text("\n      .SetInput(\"", name, "\", ", name, ")");
      } else {
        parameter = Translate(op, argument);
        steps += Text("\n      .SetParam(\"", name, "\", ", name, argument.default_text ? ", " : "",
                      parameter.default_value, ")");
      }
      declarations.push_back(
          Text("\n    ", parameter.is_cheap ? parameter.type : "const " + parameter.type + "&", " ",
               name, parameter.default_value.empty() ? "" : " = ", parameter.default_value));
      names.push_back(name);
    }
    const char* const comma = names.empty() ? "" : ",";
    out_ << "inline Symbol " << op.name << "(\n    const std::string& symbol_name" << comma
         << Join(declarations, ",") << ") {\n"
         << "  return Operator(\"" << op.name << "\")" << steps
         << "\n      .CreateSymbol(symbol_name);\n}\n"
         << "inline Symbol " << op.name << "(" << Join(declarations, ",") << ") {\n"
         << "  return cpp::" << op.name << "(std::string()" << comma << " " << Join(names)
         << ");\n}\n";
  }

  std::ostringstream out_;
  std::map<std::string, std::string> enums_;
};

// An unchanged file keeps its date, so that nothing is compiled again.
void Save(const std::filesystem::path& path, const std::string& text) {
  std::ifstream old(path);
  if (std::string(std::istreambuf_iterator<char>(old), {}) == text) return;
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  const std::filesystem::path draft = path.string() + ".new";
  std::ofstream file(draft);
  file << text;
  file.close();
  Require(file.good(), "cannot write ", draft);
  std::filesystem::rename(draft, path);
}

}  // namespace

int main(int argc, char** argv) try {
  Require(argc == 2, "expected one argument, the file to write");
  const std::vector<std::string> names = mxnet::client::GetNames(MXListAllOpNames);
  HeaderWriter writer;
  for (const std::string& name : std::set(names.begin(), names.end())) {
    if (IsPublic(name)) writer.Add(ReadOperator(name));
  }
  Save(argv[1], writer.Finish());
  return 0;
} catch (const std::exception& error) {
  std::cerr << "generate_cpp_operators: " << error.what() << '\n';
  return 1;
}
