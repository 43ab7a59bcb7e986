#pragma once

#include "plugins/local/shim/pod_context.h"
#include "plugins/local/shim/streams.h"

namespace rota::local {

// As a shell has them.
inline constexpr int kCannotRun = 126;
inline constexpr int kNotFound = 127;

/// A process that the shim starts in a pod: the first, or a guest. It is in the pod's cgroups, runs
/// as the owner with the pod's environment, mounts and directory, and leads its own session.
class Program {
 public:
  struct Command {
    std::vector<std::string> words;
    Streams::Ends streams;
    std::vector<Variable> env{};  // Wins over the pod's.
  };

  /// Forks it, and does not wait for its exec: entering a directory can hang.
  Program(const PodContext& pod, Command command);

  pid_t pid() const { return pid_; }

  /// Hangs up once the program runs or has failed to. Negative once the start is settled.
  int startResult() const { return result_.get(); }

  /// Returns whether the start is settled. Never waits.
  bool takeStartResult();

  /// Why it could not be run, if so.
  std::optional<Exit> failure() const;

  /// If the start is not settled and waits for the job's own mounts, directory or program, says so.
  std::optional<std::string> hang() const;

  /// Signals its process group. Only until it is reaped.
  void signal(int number) const;

  /// Kills it before its start is settled, when it has no handler to run and nothing to save.
  void abandon();

 private:
  enum class Step : std::uint8_t { cgroup, descriptors, account, view, directory, exec };

  /// What the child is about to do, or with an error, has failed to.
  struct Progress {
    Step step = Step::cgroup;
    int error = 0;
  };

  static Progress execute(const PodContext& pod, const Streams::Ends& streams, char** argv,
                          char** env, const Fd& result);

  const PodStorage* storage_;
  std::string name_;
  std::string directory_;
  pid_t pid_ = -1;
  Fd result_;
  Progress progress_;
};

}  // namespace rota::local
