// Launches a step of device/for_each.cuh, whose struct names the kernel and its header:
//
//   ForEach(count, Enumerate{numbers});
#pragma once

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <typeinfo>

#include "kernel/cuda/device/for_each.cuh"
#include "kernel/cuda/jit/launch.h"

namespace mxnet::cuda {

// `types` are the template arguments of the step's Run, as Instance takes them.
template <class Step, class... Types>
void ForEach(int64_t count, const Step& step, const Types&... types) {
  static const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(typeid(Step).name(), nullptr, nullptr, nullptr), std::free);
  Launch(Step::kHeader, Instance("ForEachItem", std::string_view(name.get()), types...),
         GridFor(count), ForEachArgs<Step>{count, step});
}

}  // namespace mxnet::cuda
