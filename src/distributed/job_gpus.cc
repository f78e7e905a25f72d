#include "distributed/job_gpus.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "base/plugin.h"
#include "base/settings.h"
#include "distributed/agreement.h"
#include "engine/failures.h"

namespace mxnet::distributed {
namespace {

constexpr std::chrono::milliseconds kCheckInterval{10};

struct Membership {
  bool is_settled = false;
  int device = 0;
  GroupMember* member = nullptr;  // Never destroyed.
};

Membership membership;

// Each rank's result of `make`. If that throws on any, this does on all.
std::vector<std::string> ExchangeResults(Transport& transport, FunctionRef<std::string()> make) {
  std::string result;
  const engine::FailurePtr failure = engine::RunCatching([&] { result = make(); }, 1);
  Agree(transport, Intent("connecting the GPUs", {}), failure ? &failure->message : nullptr);
  return ExchangeTexts(transport, result);
}

void RequireDistinct(std::span<const std::string> identities) {
  for (size_t rank = 0; rank < identities.size(); ++rank) {
    const size_t first = std::ranges::find(identities, identities[rank]) - identities.begin();
    Require(first == rank, "ranks ", first, " and ", rank, " share a GPU, which NCCL refuses");
  }
}

// Joining waits for ever for a rank that has failed to. So it has a thread that can be left behind.
std::unique_ptr<GroupMember> JoinWithOthers(Transport& transport, const std::string& invitation,
                                            int device) {
  std::packaged_task join([invitation, device, world = transport.world()] {
    return TheGpuNetwork().Join(invitation, device, world.rank, world.size);
  });
  auto joined = join.get_future();
  std::thread(std::move(join)).detach();

  std::unique_ptr<GroupMember> member;
  engine::FailurePtr failure;
  for (std::array<int64_t, 1> is_any_joining = {1}; is_any_joining[0] != 0;) {
    if (joined.valid() && joined.wait_for(kCheckInterval) == std::future_status::ready) {
      failure = engine::RunCatching([&] { member = joined.get(); }, 1);
    }
    Agree(transport, Intent("connecting the GPUs", {}), failure ? &failure->message : nullptr);
    is_any_joining[0] = member ? 0 : 1;
    transport.Meet(is_any_joining);
  }
  return member;
}

std::unique_ptr<GroupMember> FormGroup(Transport& transport, int device) {
  RequireDistinct(ExchangeResults(transport, [&] { return TheGpuNetwork().IdentityOf(device); }));
  const auto invitations = ExchangeResults(transport, [&] {
    return transport.world().rank == 0 ? TheGpuNetwork().Invite() : std::string();
  });
  return JoinWithOthers(transport, invitations[0], device);
}

}  // namespace

bool MayBeInJobGroup(int device) {
  static const bool kIsBuilt = IsBuilt(kNcclPlugin);
  if (!kIsBuilt || GetSetting(Setting::kUseNccl) == 0) return false;
  return !membership.is_settled || (membership.member != nullptr && membership.device == device);
}

GroupMember* MemberOfJobGroup(Transport& transport, int device) {
  if (std::exchange(membership.is_settled, true)) return membership.member;
  membership.device = device;
  try {
    membership.member = FormGroup(transport, device).release();
  } catch (const Error& error) {
    if (transport.world().rank == 0) {
      Warn(Text("collectives between GPUs will go through the host: ", error.what()));
    }
  }
  return membership.member;
}

}  // namespace mxnet::distributed
