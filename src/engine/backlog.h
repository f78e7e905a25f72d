// The exception to the rule that whoever pushes onto a full backlog waits.
#pragma once

namespace mxnet::engine {

// For a thread that other processes wait for. It must bound its own work, by waiting for it.
void ExemptThisThreadFromBacklog();

}  // namespace mxnet::engine
