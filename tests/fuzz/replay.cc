// A main for builds without libFuzzer: `fuzzer --target=NAME FILE...` fails unless the target
// accepts each file.
#include <cstdio>
#include <span>

#include "base/file.h"
#include "target.h"

int main(int argc, char** argv) try {
  const mxnet::fuzz::Target& target = mxnet::fuzz::TargetIn(argc, argv);
  int status = 0;
  for (const std::string path : std::span(argv, argc).subspan(1)) {
    if (path.starts_with("--") || Run(target, mxnet::ReadFile(path))) continue;
    std::puts(mxnet::Text(target.name, " refuses ", path).c_str());
    status = 1;
  }
  return status;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
