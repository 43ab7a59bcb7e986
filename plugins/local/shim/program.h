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

  /// Hangs up once the program runs or has failed to. Negative once the start is settled.
  int startResult() const { return result_.get(); }

  /// Returns whether the start is settled. Never waits.
  bool takeStartResult();

  /// Why it could not be run, if so.
  std::optional<Exit> failure() const;

  /// If the start is not settled and waits for the job's own directory or program, says so.
  std::optional<std::string> hang() const;

  /// Kills it before its start is settled, when it has no handler to run and nothing to save.
  void abandon();

 private:
  enum class Step : std::uint8_t { cgroup, descriptors, account, directory, exec };

  /// What the child is about to do, or with an error, has failed to.
  struct Progress {
    Step step = Step::cgroup;
    int error = 0;
  };

  static Progress execute(const Launch& launch, const Account& account, const Output& output,
                          char** argv, char** env, const Fd& result);

  std::string name_;
  std::string directory_;
  pid_t pid_ = -1;
  Fd result_;
  Progress progress_;
};

}  // namespace rota::local
