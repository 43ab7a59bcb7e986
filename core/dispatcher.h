#pragma once

#include "core/framework.h"
#include "core/job.h"
#include "core/launcher.h"
#include "core/log.h"
#include "core/pod_access.h"
#include "core/state.h"

namespace rota {

/// Makes the launcher calls that follow from the state.
///
/// The engine calls it only once the decision is synced. By then the state may be further on, so
/// each call looks again, and leaves out what a later decision has made needless.
class Dispatcher {
 public:
  /// One run of one gang.
  struct Run {
    JobId job = 0;
    TaskId task = 0;
    std::uint32_t attempt = 0;
    auto operator<=>(const Run&) const = default;
  };

  Dispatcher(const State& state, const Log& log, const Frameworks& frameworks,
             const Position& synced)
      : state_(state), log_(log), frameworks_(frameworks), synced_(synced) {}

  void connect(const std::string& node, Launcher& launcher) { launchers_[node] = &launcher; }
  void disconnect(const std::string& node) { launchers_.erase(node); }

  /// A queue's environment may be in force before it is synced, and so before it can be read.
  void remember(const std::string& reference, const QueueEnvironment& environment) {
    queueEnvironments_[reference] = environment;
  }

  /// Null while the node cannot be reached.
  Launcher* launcherOf(const std::string& node) const;

  /// These act on the run's pods on `node`, or on all of them if it is empty.
  void start(const Run& run, const std::string& node = "") const;
  void stop(const Run& run, const std::string& node = "") const;

  /// Sends the running pods of a job, of a gang, or just one, their access as it is now.
  void serve(JobId id) const;
  void serve(const GangId& id, const std::string& node = "") const;
  void serve(const AttemptKey& key) const;

  /// Asks `node`, or every node, about the config's host paths.
  void survey(const std::string& node = "") const;

  std::optional<JobKeys> keysOf(JobId job) const;

 private:
  AccessBuilder accessTo(const Job& job) const;
  void serve(AccessBuilder& builder, const Gang& gang, const Pod& pod) const;
  const Gang* gangIn(const Run& run, GangPhase phase) const;
  std::vector<std::uint32_t> liveRanks(const Job& job, const Gang& gang,
                                       const std::string& node) const;

  const State& state_;
  const Log& log_;
  const Frameworks& frameworks_;
  const Position& synced_;
  std::map<std::string, Launcher*> launchers_;
  std::map<std::string, QueueEnvironment> queueEnvironments_;
};

}  // namespace rota
