#include "distributed/job.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <thread>

#include "base/plugin.h"
#include "distributed/agreement.h"
#include "distributed/watch.h"
#include "engine/engine.h"

// NOLINTBEGIN(concurrency-mt-unsafe): the environment is set once, as the library loads.
namespace mxnet::distributed {
namespace {

// Children inherit the launcher's variables, and this one tells them that the rank is taken.
constexpr const char* kRankProcess = "MXWEAVE_RANK_PID";
constexpr std::chrono::seconds kGrace{3};

const pid_t kLoadingProcess = getpid();
std::atomic<bool> has_joined = false;
std::atomic<bool> is_leaving_in_order = false;

bool WasLaunchedAmongOthers() {
  const char* const owner = std::getenv(kRankProcess);
  if (owner != nullptr && owner != Text(getpid())) return false;
  if (const char* const size = std::getenv("OMPI_COMM_WORLD_SIZE")) return Trim(size) != "1";
  return std::getenv("PMIX_RANK") != nullptr;  // As under Slurm's srun.
}

// On load, since a rank may start children before it joins.
const bool kIsAmongOthers = [] {
  if (!WasLaunchedAmongOthers()) return false;
  setenv(kRankProcess, Text(getpid()).c_str(), /*replace=*/1);
  return true;
}();

// Known before MPI has started, and after it has ended.
int LaunchedRank() {
  const char* const rank = std::getenv("PMIX_RANK");
  return rank != nullptr ? static_cast<int>(std::strtol(rank, nullptr, 10)) : 0;
}

// Never destroyed, since it is read at exit.
std::optional<std::string>& UnreadFailure() {
  static auto* const kFailure = new std::optional<std::string>;
  return *kFailure;
}

void Leave(int status, void* joined) {
  if ((status & 0xFF) != 0 || !HasPeers()) return;
  is_leaving_in_order = true;
  FinishWork();
  if (const std::optional<std::string>& failure = UnreadFailure()) {
    const std::string message = Text("Rank ", LaunchedRank(), " failed: it ended without reading ",
                                     "the result of an operation that failed: ", *failure, "\n");
    std::fputs(message.c_str(), stderr);
    std::exit(1);  // glibc goes on with the remaining handlers, and takes this status.
  }
  Transport& transport = *static_cast<Transport*>(joined);
  try {
    AwaitOthersAtExit(transport);
    transport.Close();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another library has ended MPI.
  }
  UntieGroup();
}

Transport* Join() {
  const auto& factory = *static_cast<const TransportFactory*>(Load(kMpiPlugin));
  const JoiningWatch watch(LaunchedRank());
  Transport* const transport = factory.open().release();
  has_joined = true;
  TieGroupToProcess();
  EndWithLauncher();
  on_exit(Leave, transport);
  return transport;
}

}  // namespace

bool HasPeers() { return kIsAmongOthers && getpid() == kLoadingProcess; }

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

void FinishWork() {
  if (!has_joined || !HasPeers() || UnreadFailure()) return;
  try {
    engine::Engine::Get().WaitAll();
  } catch (const Error& error) {
    UnreadFailure() = error.what();
  }
}

void LeaveSoon(int status) {
  std::thread([status] {
    std::this_thread::sleep_for(kGrace);
    if (!is_leaving_in_order) _exit(status);
  }).detach();
}

}  // namespace mxnet::distributed
// NOLINTEND(concurrency-mt-unsafe)
