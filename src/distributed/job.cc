#include "distributed/job.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/plugin.h"
#include "distributed/agreement.h"
#include "engine/engine.h"

// NOLINTBEGIN(concurrency-mt-unsafe): the environment is set once, as the job is joined.
namespace mxnet::distributed {
namespace {

// Children inherit the launcher's variables, and this one tells them that the rank is taken.
constexpr const char* kRankProcess = "MXWEAVE_RANK_PID";
constexpr std::chrono::seconds kGrace{3};

const pid_t kLoadingProcess = getpid();
std::atomic<bool> is_leaving_in_order = false;

bool IsAmongOthers() {
  const char* const owner = std::getenv(kRankProcess);
  if (owner != nullptr && owner != Text(getpid())) return false;
  if (const char* const size = std::getenv("OMPI_COMM_WORLD_SIZE")) return Trim(size) != "1";
  return std::getenv("PMIX_RANK") != nullptr;  // As under Slurm's srun.
}

void Leave(int status, void* joined) {
  if (status != 0 || !HasPeers()) return;
  is_leaving_in_order = true;
  Transport& transport = *static_cast<Transport*>(joined);
  try {
    engine::Engine::Get().Drain();
    AwaitOthersAtExit(transport);
    transport.Close();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another library has ended MPI.
  }
}

Transport* Join() {
  const auto& factory = *static_cast<const TransportFactory*>(Load(kMpiPlugin));
  Transport* const transport = factory.open().release();
  setenv(kRankProcess, Text(getpid()).c_str(), /*replace=*/1);
  on_exit(Leave, transport);
  return transport;
}

}  // namespace

bool HasPeers() {
  static const bool kIsAmongOthers = IsAmongOthers();
  return kIsAmongOthers && getpid() == kLoadingProcess;
}

// Neither is ever destroyed, since other threads may use it until the process has ended.
Transport& TheTransport() {
  if (HasPeers()) {
    static Transport* const kJoined = Join();
    return *kJoined;
  }
  static Transport* const kLone = MakeLoneTransport().release();
  return *kLone;
}

World ThisWorld() { return TheTransport().world(); }

void LeaveSoon(int status) {
  std::thread([status] {
    std::this_thread::sleep_for(kGrace);
    if (!is_leaving_in_order) _exit(status);
  }).detach();
}

}  // namespace mxnet::distributed
// NOLINTEND(concurrency-mt-unsafe)
