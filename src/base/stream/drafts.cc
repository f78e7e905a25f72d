#include "base/stream/drafts.h"

#include <unistd.h>

#include <cstdio>
#include <deque>
#include <utility>
#include <vector>

#include "base/stream/descriptor.h"

namespace mxnet {

// A forked process neither adds to its parent's nor removes them.
struct HeldDrafts {
  HeldDrafts() = default;
  HeldDrafts(const HeldDrafts&) = delete;
  HeldDrafts& operator=(const HeldDrafts&) = delete;
  ~HeldDrafts() {
    if (owner != getpid()) return;
    for (const Draft& draft : drafts) unlink(draft.path.c_str());
  }

  const pid_t owner = getpid();
  std::deque<Draft> drafts;
};

namespace {

// Innermost last. Weak, since an interpreter may end its scopes in any order.
thread_local std::vector<std::weak_ptr<HeldDrafts>> groups;

std::shared_ptr<HeldDrafts> InnermostGroup() {
  for (; !groups.empty(); groups.pop_back()) {
    std::shared_ptr<HeldDrafts> group = groups.back().lock();
    if (group != nullptr && group->owner == getpid()) return group;
  }
  return nullptr;
}

}  // namespace

void Publish(const Draft& draft) {
  if (const std::shared_ptr<HeldDrafts> group = InnermostGroup()) {
    group->drafts.push_back(draft);
  } else {
    RequireSuccess(rename(draft.path.c_str(), draft.target.c_str()) == 0, "replace the file");
  }
}

SaveGroup::SaveGroup() : held_(std::make_shared<HeldDrafts>()) {
  std::erase_if(groups, [](const auto& group) { return group.expired(); });
  groups.push_back(held_);
}

void SaveGroup::Commit() {
  const std::shared_ptr<HeldDrafts> held = std::exchange(held_, nullptr);
  if (held == nullptr || held->owner != getpid()) return;
  std::erase_if(groups, [&](const auto& group) { return group.lock() == held; });
  for (; !held->drafts.empty(); held->drafts.pop_front()) {
    const Draft& draft = held->drafts.front();
    Blame(draft.target.string(), [&] { Publish(draft); });
  }
}

bool IsInSaveGroup() { return InnermostGroup() != nullptr; }

}  // namespace mxnet
