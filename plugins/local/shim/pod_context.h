#pragma once

#include "plugins/local/common/layout.h"
#include "plugins/local/common/pod_cgroups.h"
#include "plugins/local/shim/account.h"
#include "plugins/local/storage/pod_storage.h"

namespace rota::local {

/// The job is to blame: the attempt ends as startFailed.
class UnfitLaunch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What every process that the shim starts in a pod has: its account, cgroups, environment, mounts
/// and folder. The folder belongs to the daemon, is made when it is first needed, and goes with
/// this.
class PodContext {
 public:
  /// Throws UnfitLaunch or UnusableAccount, and any other exception for the node's own faults.
  PodContext(const Layout& layout, Launch launch, const Path& hostfile, const PodCgroups& cgroups);

  /// Its `env` is the pod's.
  const Launch& launch() const { return launch_; }
  const Account& account() const { return account_; }
  const PodCgroups& cgroups() const { return cgroups_; }
  const PodStorage& storage() const { return storage_; }
  PodStorage& storage() { return storage_; }

  /// If the launch has mounts or copies. No mount may hide Rota's `programs` folder.
  void startStorage(const Layout& layout, const Path& programs);

  /// Of the first process's terminal, at its start.
  WindowSize window() const { return window_; }

  /// Makes it unless it is there, with the owner's tmp/, and puts its bin/ at the head of PATH.
  const Path& folder();

  /// Into the folder, for the owner alone. Replaces a file at one stroke.
  void write(const PodFile& file);

  std::optional<std::string> variable(std::string_view name) const;
  void setVariable(const std::string& name, const std::string& value);

  /// As NAME=VALUE.
  std::vector<std::string> environmentWith(const std::vector<Variable>& winners) const;

 private:
  struct Folder {
    ~Folder();

    Path path;
    bool made = false;
  };

  std::string valueOf(NodeFact fact);
  void takeWindow();

  Launch launch_;
  Account account_;
  const PodCgroups& cgroups_;
  Folder folder_;
  PodStorage storage_;
  WindowSize window_{24, 80};
};

}  // namespace rota::local
