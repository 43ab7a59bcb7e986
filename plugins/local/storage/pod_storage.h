#pragma once

#include "plugins/local/common/pod_cgroups.h"
#include "plugins/local/storage/keeper.h"

namespace rota::local {

/// A pod's mounts and copies, as its shim sees them. Nothing here waits, except enter(). Unless it
/// is started, it does nothing.
class PodStorage {
 public:
  static bool isNeeded(const Launch& launch);

  PodStorage() = default;
  PodStorage(const PodStorage&) = delete;
  PodStorage& operator=(const PodStorage&) = delete;
  ~PodStorage();

  /// Forks the keeper. Throws on failure.
  void start(const Launch& launch, const Account& owner, const PodCgroups& cgroups,
             const KeeperPlaces& places);

  /// In a child that is the owner's already. Waits until the mounts are made and stageIn is done,
  /// and moves into the pod's view. Returns false with errno set.
  bool enter() const;

  /// To poll for takeNews(). Negative once the keeper has ended.
  int news() const { return keeper_.get(); }
  void takeNews();

  /// Whether the pod has got as far as stageIn, which no start deadline limits.
  bool hasBegunCopying() const { return copying_; }
  bool isPreparing() const { return keeper_ && !ready_; }
  bool isUploading() const { return uploading_; }

  /// What the keeper is at, to follow "cannot".
  const std::string& action() const { return action_; }

  /// The keeper's first, as a failure to start.
  const std::optional<Exit>& failure() const { return failure_; }

  /// Whether there is a keeper that waits for finish(), or is at it.
  bool hasWorkAtTheEnd() const { return stays_ && keeper_; }

  /// Leaves out such a keeper and its tools, which a stop must spare.
  std::vector<Process> without(std::vector<Process> processes) const;

  /// Has what was written to stores uploaded, and as much of stageOut done as `last` says.
  void finish(KeeperOrder last) const;

  /// From here on, the keeper is a process like any other of the pod's, and is not heard.
  void abandon() { keeper_.reset(); }

 private:
  void take(KeeperNews news, std::string text);
  void order(KeeperOrder what) const;

  Path staging_;
  pid_t pid_ = -1;
  Fd keeper_;
  Fd view_;  // Holds the view, as a message that is never taken.
  bool stays_ = false;
  bool copying_ = false;
  bool ready_ = false;
  bool uploading_ = false;
  bool done_ = false;
  std::string action_;
  std::optional<Exit> failure_;
};

}  // namespace rota::local
