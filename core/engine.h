#pragma once

#include <deque>

#include "core/archive.h"
#include "core/caller.h"
#include "core/clock.h"
#include "core/dispatcher.h"
#include "core/schema/commands.h"
#include "core/transaction.h"

namespace rota {

/// How long an attached client has to come back after a restart.
inline constexpr Micros kClientGrace = 60 * kSecond;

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
  std::vector<JobResult> control(const Caller& caller, const ControlRequest& request);

  /// Count a client's connections. Its jobs are killed when the last one is detached.
  void attach(const ClientId& client);
  void detach(const ClientId& client);

  void nodeFound(Launcher& launcher, const NodeReport& report) override;
  void nodeUnreachable(const std::string& node) override;
  void attemptStarted(const AttemptKey& key, Micros startedAt) override;
  void attemptEnded(Launcher& launcher, const AttemptKey& key, const Exit& exit) override;

  /// For the Log and the Clock.
  void synced(Position position);
  void wake();

  /// Calls `action` once all events so far are on disk: at once, if they are. Actions keep their
  /// order.
  void afterSync(std::function<void()> action);

  void observe(Observer observer) { observers_.push_back(std::move(observer)); }

  const State& state() const { return state_; }
  const Archive& archive() const { return archive_; }
  const History& history() const { return log_; }
  FoundJob find(JobId id) const { return {state_, archive_, id}; }
  Launcher* launcherOf(const std::string& node) const { return dispatcher_.launcherOf(node); }
  Position syncedPosition() const { return synced_; }
  Micros logClock() const { return clock_.steady() + clockOffset_; }

 private:
  /// One command: decides, schedules, logs, and queues the launcher calls.
  void run(const std::function<void(Transaction&)>& decide);
  void applied(const Event& event, const Departures& departures);
  void snapshotIfDue();
  void setAlarm();
  void closeDifference(const NodeReport& report);

  Log& log_;
  Clock& clock_;
  State state_;
  Archive archive_{log_};
  Dispatcher dispatcher_{state_, log_};
  std::vector<Observer> observers_;

  Position synced_ = 0;
  std::deque<std::pair<Position, std::function<void()>>> afterSync_;
  Position snapshotEvery_;
  Position nextSnapshot_ = 0;
  Micros clockOffset_ = 0;

  std::map<ClientId, int> connections_;
  std::optional<Micros> clientsDueBack_;  // On the log clock.

  /// Attempts that hold up their node's return, by node.
  std::map<std::string, std::set<AttemptKey>> strays_;
};

}  // namespace rota
