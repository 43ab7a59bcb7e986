#pragma once

#include <deque>

#include "core/archive.h"
#include "core/attendance.h"
#include "core/caller.h"
#include "core/clock.h"
#include "core/credentials.h"
#include "core/dispatcher.h"
#include "core/framework.h"
#include "core/intake.h"
#include "core/leave.h"
#include "core/restore.h"
#include "core/retention.h"
#include "core/scheduler/scheduler.h"
#include "core/schema/commands.h"
#include "core/silences.h"
#include "core/transaction.h"

namespace rota {

/// What whoever passes calls along asks of the pools. A part that has become pointless is ignored.
struct Staffing {
  std::vector<AttemptKey> ready{};  // Workers that are set up.
  std::vector<std::pair<AttemptKey, Reason>> stops{};
  std::vector<AttemptKey> releases{};                   // Bookings whose workers run no call.
  std::vector<std::pair<JobId, std::string>> starts{};  // A pool, and a node.
  std::map<JobId, std::uint32_t> wanted{};              // Bookings, besides those that are held.
  bool operator==(const Staffing&) const = default;
};

/// The controller: takes commands and reports, logs what it decides, and then acts on it.
///
/// Call on one thread. What a call returns, and state(), may not be on disk yet: tell nobody before
/// afterSync(). After an exception the engine must not be used again.
class Engine final : public ReportSink {
 public:
  struct Options {
    std::string version;

    /// Names a new log. An existing one keeps its name.
    std::string newHomeId;
    Micros nodeTimeout = 60 * kSecond;

    /// The fewest events between two snapshots.
    Position snapshotEvery = 10'000;
    std::size_t jobsKeptUnpacked = JobTable::kKeptUnpacked;

    /// Resolved. Without one, the logged one stays in force.
    std::optional<Config> config{};

    Frameworks frameworks{};

    /// The log is a backup's, and this is the first start from it.
    std::optional<Restore> restore{};

    /// Draws new keys, for each job with an endpoint.
    std::function<JobKeys()> makeKeys = [] { return JobKeys(); };
    LeaveFinder findLeave = [](const JobSpec& /*spec*/) { return std::vector<std::string>(); };
  };

  /// Told of each event as it is applied, with its job as it then is, or null. It may call
  /// afterSync(), and no command.
  using Observer = std::function<void(const Event&, const Job*)>;

  /// Replays the log and records this start. Then call recover() on each launcher.
  Engine(Log& log, Clock& clock, const Options& options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() override = default;

  /// `client` is empty unless the jobs are attached, and then must be attached itself.
  std::vector<JobResult> submit(const Caller& caller, SubmitRequest request,
                                const std::string& client = "");

  /// The same, with the caller's `inheritance` in place of the request's own.
  std::vector<JobResult> submit(const Caller& caller, SubmitRequest request,
                                const Inheritance& inheritance, const std::string& client);
  Inheritance inheritanceOf(const Caller& caller, const Inherited& inherited) const {
    return Inheritance::of(log_, caller.user, inherited);
  }

  std::vector<JobResult> control(const Caller& caller, const ControlRequest& request);
  std::optional<Refusal> update(const Caller& caller, const UpdateRequest& request);
  std::optional<Refusal> controlNodes(const Caller& caller, const NodeRequest& request);

  std::optional<Refusal> scale(const Caller& caller, const ScaleRequest& request);
  std::optional<Refusal> addEndpoint(const Caller& caller, const EndpointRequest& request);
  std::optional<Refusal> changeSecret(const Caller& caller, SecretRequest request);

  /// A job that books workers, and their pool unless there is one. `client` must be attached.
  JobResult openCalls(const Caller& caller, const JobSpec& asked, const CallsRequest& request,
                      const std::string& client, const PoolCredential& credential);
  void closeCalls(JobId job);
  std::optional<Refusal> prestart(const Caller& caller, JobId calls,
                                  const std::optional<std::vector<std::string>>& nodes);
  void staff(const Staffing& staffing);

  /// A pool's set-up, or what makes an actor, once that is synced.
  std::string payloadOf(JobId job) const;

  /// Of an unfinished job with an endpoint, once that is synced.
  std::optional<JobKeys> keysOf(JobId job) const;

  /// Logs what differs from the config in force. `config` must be resolved.
  void configure(const Config& config);

  /// The caller checks that `document` is JSON. Read it back after the sync.
  std::optional<Refusal> storeInsight(const Caller& caller, JobId job, std::string document);
  std::optional<std::string> insight(JobId job) const;

  /// The CA, in any form, kept as a secret. It is created once, and can be read after the sync.
  void createAuthority(std::string content);
  std::optional<std::string> authority() const;

  /// There has been none, or a repair could not save it.
  bool lacksAuthority() const;

  /// state().cluster.credentials has the outcome.
  std::optional<Refusal> issueCredential(const Caller& caller, const Credential& credential);
  Revocation revokeCredentials(const Caller& caller, const RevokeRequest& request);

  /// Hands over a synced state for planPruning(). Only the last call's plan may be given to
  /// prune().
  void beginPruning(std::function<void(const Snapshot&)> plan);

  /// Spares what has come into use meanwhile, and has each launcher prune its output.
  void prune(PrunePlan plan);

  /// Count a client's connections. Its jobs are killed when the last one is detached.
  void attach(const ClientId& client);
  void detach(const ClientId& client);

  /// In place of detach(), for a connection that fell silent: the client has its grace to return.
  void loseContact(const ClientId& client);

  void nodeFound(Launcher& launcher, const NodeReport& report) override;
  void nodeUnreachable(const std::string& node) override;
  void attemptStarted(const AttemptKey& key, Micros startedAt) override;
  void attemptSilent(const AttemptKey& key, bool silent) override;
  void endpointsChanged(const AttemptKey& key,
                        const std::vector<EndpointReport>& endpoints) override;
  void attemptEnded(Launcher& launcher, const AttemptKey& key, const Exit& exit) override;

  /// The launcher of every Kubernetes node, which has their output also while they are away.
  void useKubernetes(Launcher& launcher) { kubernetes_ = &launcher; }
  /// Its API does not answer. Report each ready node with nodeFound() once it does, kUnbound last.
  void kubernetesAway(const std::string& problem);
  /// In place of nodeFound(), for a Kubernetes node that is ready already.
  void nodeChanged(const NodeInfo& node);
  /// Before any other report of an attempt that began on kUnbound. The node must have been found
  /// at some time. Safe to repeat.
  void attemptBound(const AttemptKey& key, const std::string& node);
  /// What holds up an attempt's start, or without a reason that nothing does. Each change is
  /// logged.
  void attemptWaits(const AttemptKey& key, const PodWait& wait);

  /// For the Log and the Clock.
  void synced(Position position);
  void wake();

  /// Frees what reads have unpacked, as synced() does. No reference to a job survives either.
  void settle() { state_.jobs.settle(jobsKeptUnpacked_); }

  /// Calls `action` once all events so far are on disk: at once, if they are. Actions keep their
  /// order.
  void afterSync(std::function<void()> action);

  void observe(Observer observer) { observers_.push_back(std::move(observer)); }

  const State& state() const { return state_; }
  const Archive& archive() const { return archive_; }
  const History& history() const { return log_; }
  FoundJob find(JobId id) const { return {state_, archive_, id}; }
  Launcher* launcherOf(const std::string& node) const { return dispatcher_.launcherOf(node); }
  /// Who has the output of the node's attempts, if anyone can be reached who does.
  Launcher* outputOf(const std::string& node) const;
  Position syncedPosition() const { return synced_; }
  Micros wallClock() const { return clock_.wall(); }
  Micros logClock() const { return clock_.steady() + clockOffset_; }

 private:
  /// One command: decides, schedules, logs, and queues the launcher calls.
  void run(const std::function<void(Transaction&)>& decide);

  /// The same for a command with a result.
  template <typename Decide>
  auto ask(Decide decide) {
    std::invoke_result_t<Decide, Transaction&> result;
    run([&](Transaction& txn) { result = decide(txn); });
    return result;
  }

  void configure(Transaction& txn, const Config& config);
  void applied(const Event& event, const Departures& departures);
  void snapshotIfDue();
  void setAlarm();
  void closeDifference(const NodeReport& report);
  void disconnect(const std::string& node);
  void stopUnknownPods(const std::function<bool(const UnknownPod&)>& isMeant);
  void stopUnwantedPods();

  Log& log_;
  Clock& clock_;
  State state_;
  Archive archive_{log_};
  Frameworks frameworks_;
  std::function<JobKeys()> makeKeys_;
  LeaveFinder findLeave_;
  Launcher* kubernetes_ = nullptr;
  Position synced_ = 0;
  Dispatcher dispatcher_{state_, log_, frameworks_, synced_};
  std::vector<Observer> observers_;

  std::deque<std::pair<Position, std::function<void()>>> afterSync_;
  Position snapshotEvery_;
  std::size_t jobsKeptUnpacked_;
  Position nextSnapshot_ = 0;
  Micros clockOffset_ = 0;

  Scheduler scheduler_;
  Attendance attendance_;
  Silences silences_;
  std::optional<NewUses> newUses_;  // While a plan for pruning is made.

  /// Attempts that hold up their node's return, by node.
  std::map<std::string, std::set<AttemptKey>> strays_;
};

}  // namespace rota
