// The command line of every example: positional arguments, --name VALUE, --name=VALUE and --flag.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <limits>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

struct Option {
  const char* name;
  const char* default_value;  // Null for a flag.
  const char* help;
};

struct Usage {
  const char* summary;
  std::vector<const char*> arguments;
  std::vector<Option> options;
};

class CommandLine {
 public:
  CommandLine(const Usage& usage, const std::vector<std::string>& words) {
    for (const Option& option : usage.options) {
      if (option.default_value != nullptr) values_[option.name] = option.default_value;
    }
    size_t count = 0;
    for (auto word = words.begin(); word != words.end(); ++word) {
      if (word->rfind("--", 0) != 0) {
        if (count == usage.arguments.size()) Refuse("unexpected argument '" + *word + "'");
        values_[usage.arguments[count++]] = *word;
        continue;
      }
      const size_t equals = word->find('=');
      const std::string name = word->substr(0, equals);
      const auto option = std::find_if(usage.options.begin(), usage.options.end(),
                                       [&](const Option& known) { return name == known.name; });
      if (option == usage.options.end()) Refuse("unknown option " + name);
      if (option->default_value == nullptr) {
        if (equals != std::string::npos) Refuse(name + " takes no value");
        values_[name] = "";
      } else if (equals != std::string::npos) {
        values_[name] = word->substr(equals + 1);
      } else {
        if (++word == words.end()) Refuse(name + " needs a value");
        values_[name] = *word;
      }
    }
    if (count < usage.arguments.size()) Refuse(usage.arguments[count] + std::string(" is missing"));
  }

  bool Flag(const std::string& name) const { return values_.count(name) != 0; }
  const std::string& Text(const std::string& name) const { return values_.at(name); }

  template <class T>
  T Number(const std::string& name, T minimum) const {
    return Parse(name, Text(name), minimum);
  }

  // Separated by commas.
  std::vector<float> Numbers(const std::string& name) const {
    std::vector<float> numbers;
    std::istringstream list(Text(name));
    for (std::string item; std::getline(list, item, ',');) {
      numbers.push_back(Parse(name, item, std::numeric_limits<float>::lowest()));
    }
    return numbers;
  }

  [[noreturn]] static void Refuse(const std::string& why) {
    throw std::invalid_argument(why + "; see --help");
  }

 private:
  template <class T>
  static T Parse(const std::string& name, const std::string& text, T minimum) {
    T value{};
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end || !(value <= std::numeric_limits<T>::max())) {
      const char* const kind = std::numeric_limits<T>::is_integer ? "an integer" : "a number";
      Refuse(name + " needs " + kind + ", got '" + text + "'");
    }
    if (value < minimum) {
      std::ostringstream why;
      why << name << " must be at least " << minimum << ", got " << text;
      Refuse(why.str());
    }
    return value;
  }

  std::map<std::string, std::string> values_;
};

inline void PrintHelp(const std::string& program, const Usage& usage) {
  std::cout << "usage: " << program << " [OPTIONS]";
  for (const char* argument : usage.arguments) std::cout << ' ' << argument;
  std::cout << "\n\n" << usage.summary << "\n\n";
  for (const Option& option : usage.options) {
    std::string form = option.name + std::string(option.default_value != nullptr ? " VALUE" : "");
    form.resize(std::max<size_t>(form.size() + 1, 21), ' ');
    std::cout << "  " << form << option.help;
    if (option.default_value != nullptr && *option.default_value != '\0') {
      std::cout << " (default " << option.default_value << ")";
    }
    std::cout << '\n';
  }
}

// Answers --help or runs `body`, and turns an exception into a message and an exit status.
inline int Main(int argc, char** argv, Usage (*describe)(), void (*body)(const CommandLine&)) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (std::count(words.begin(), words.end(), "--help") != 0) {
      PrintHelp(argv[0], describe());
    } else {
      body(CommandLine(describe(), words));
    }
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
