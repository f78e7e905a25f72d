// This process's place in a job, from joining it to leaving it.
#pragma once

#include "distributed/transport.h"

namespace mxnet::distributed {

// Whether an MPI launcher started this process among others. It joins nothing and loads nothing.
// A process that a rank starts or forks is alone.
bool HasPeers();

// The first call of either joins the job, and so waits for the other ranks. A process that exits
// with status 0 then waits for them again, and fails any collective that they still begin. With
// another status it leaves at once, and the launcher ends the rest.
World ThisWorld();
Transport& TheTransport();

// Waits for a rank's queued work. A failure that nobody has read then turns an exit with status 0
// into an error. Exit does this itself, so it is only for those who shut the engine down first.
void FinishWork();

// For a rank that has begun to exit with an error. Its clean-up may wait for threads or for other
// ranks, and this cuts that short after a few seconds.
void LeaveSoon(int status);

}  // namespace mxnet::distributed
