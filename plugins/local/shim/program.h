#pragma once

#include "plugins/local/common/pod_cgroups.h"
#include "plugins/local/shim/account.h"
#include "plugins/local/shim/output.h"

namespace rota::local {

// As a shell has them.
inline constexpr int kCannotRun = 126;
inline constexpr int kNotFound = 127;

/// A pod's first process, which leads a session of its own.
class Program {
 public:
  /// Forks it, and does not wait for its exec: entering a directory can hang.
  Program(const Launch& launch, const Account& account, const PodCgroups& cgroups,
          const Output& output);

  pid_t pid() const { return pid_; }

  /// Readable once the program runs or has failed to. Negative after takeStartResult().
  int startResult() const { return result_.get(); }

  /// Why it could not be run, if so.
  std::optional<Exit> takeStartResult();

 private:
  std::string name_;
  std::string directory_;
  pid_t pid_ = -1;
  Fd result_;
};

}  // namespace rota::local
