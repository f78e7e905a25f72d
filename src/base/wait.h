// Waiting without holding up an interpreter, and without being deaf to Ctrl-C.
#pragma once

#include <chrono>

#include "base/function_ref.h"

namespace mxnet {

// The longest that one step should wait, and so that an interrupt goes unanswered.
constexpr std::chrono::milliseconds kWaitSlice{50};

// Must call `wait_briefly` until it returns true, or throw. An interpreter installs one that
// releases its lock and looks for signals in between.
void InstallWaiter(void (*waiter)(FunctionRef<bool()> wait_briefly));

// Calls `step` through the waiter until it returns true, and passes on what it throws. Never call
// this inside an engine operation: a thread that forks waits for those with the interpreter's lock.
void WaitInSteps(FunctionRef<bool()> step);

// For a thread that no Ctrl-C reaches: its waits throw once `is_unwanted`, which must outlive them,
// returns true.
void CancelWaitsWhen(const FunctionRef<bool()>* is_unwanted);

}  // namespace mxnet
