// Local files that are written under a temporary name, and then take the place of others.
#pragma once

#include <filesystem>
#include <memory>

namespace mxnet {

struct Draft {
  std::filesystem::path path;
  std::filesystem::path target;
};

struct HeldDrafts;

// Renames a finished draft, or leaves that to this thread's SaveGroup.
void Publish(const Draft& draft);

// For files that belong together, such as a graph and its weights. While this lives, the local
// files that its thread saves stay drafts, and without a Commit they are removed. A group inside
// another hands its drafts on to that one.
class SaveGroup {
 public:
  SaveGroup();

  // Renames them in the order of saving. Errors name the file.
  void Commit();
  void Discard() { held_.reset(); }

 private:
  std::shared_ptr<HeldDrafts> held_;
};

bool IsInSaveGroup();

}  // namespace mxnet
