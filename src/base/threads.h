// Starting threads, where the system may have none to give.
#pragma once

#include <functional>
#include <string_view>
#include <thread>

namespace mxnet {

// Throws an Error that names `purpose`, and then `body` has not run.
std::thread StartThread(std::string_view purpose, const std::function<void()>& body);

// Gives the calling thread an OpenMP team of that size, unless it has one. It throws where OpenMP
// would end the process.
void StartTeam(int threads);

}  // namespace mxnet
