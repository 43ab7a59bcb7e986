#pragma once

#include "core/schema/launch.h"
#include "plugins/local/common/posix.h"

namespace rota::local {

/// JOB.TASK.ROLE.INDEX.ATTEMPT.EPOCH. Throws std::invalid_argument if the role is unfit for a path.
std::string attemptName(const AttemptKey& key);

/// Where things lie in a node's directory. Every directory belongs to the daemon's account, so a
/// pod's owner can neither add, replace nor remove a file.
class Layout {
 public:
  static constexpr mode_t kPassable = 0711;

  explicit Layout(Path root) : root_(std::move(root)) {}

  const Path& root() const { return root_; }
  Path identity() const { return root_ / "identity"; }
  Path ports() const { return root_ / "ports"; }
  Path healthProblem() const { return root_ / "unhealthy"; }

  /// Empty. Pods lock parts of it, to take turns at a copy's destination.
  Path copyTurns() const { return root_ / "copies.lock"; }

  /// Of attempts that are not forgotten, so that recovery reads no history.
  Path records() const { return root_ / "attempts"; }
  Path record(const std::string& name) const { return records() / name; }

  /// Of running shims, each named by its attempt's tag. Only the daemon's account can enter it.
  Path sockets() const { return root_ / "sockets"; }
  Path socket(std::uint64_t tag) const { return sockets() / std::to_string(tag); }

  /// The folders of running pods that need one.
  Path pods() const { return root_ / "pods"; }
  Path pod(const AttemptKey& key) const { return pods() / attemptName(key); }

  /// A packed FoundAttempt. The shim replaces it, and then touches the attempt's record.
  Path endpointReports(const AttemptKey& key) const { return pod(key) / "endpoint-reports"; }

  Path jobs() const { return root_ / "jobs"; }
  Path job(JobId id) const { return jobs() / std::to_string(id); }
  Path out(const AttemptKey& key) const { return file(key, ".stdout"); }
  Path err(const AttemptKey& key) const { return file(key, ".stderr"); }
  Path stopFile(const AttemptKey& key) const { return file(key, ".stop"); }

  /// How far a Kubernetes pod's log has been copied.
  Path logCursor(const AttemptKey& key) const { return file(key, ".cursor"); }

  /// What is left of a forgotten attempt's record.
  Path tombstone(const AttemptKey& key) const { return file(key, ".done"); }

 private:
  Path file(const AttemptKey& key, const char* suffix) const {
    return job(key.job) / (attemptName(key) + suffix);
  }

  Path root_;
};

}  // namespace rota::local
