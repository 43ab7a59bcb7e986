#pragma once

#include "core/engine.h"

namespace rota::bench {

/// The real engine among nodes of 8 GPUs. Its log, clock and launcher do as little as they may, so
/// that the time of a call is the engine's own.
class SimulatedCluster final : Log, Clock, Launcher {
 public:
  /// All that it logs is also handed to `copy`.
  explicit SimulatedCluster(int nodes, Log* copy = nullptr);

  /// These leave their events unsynced.
  JobId submit(const std::string& user, JobSpec spec);
  void end(const AttemptKey& key, ExitCause cause = ExitCause::exited);

  /// Syncs once, which makes the engine call the launcher.
  void sync() { engine_->synced(engine_->state().cluster.position); }

  /// Syncs and answers the launcher's calls, until there are none.
  void settle();

  void advance(Micros duration);

  std::size_t waitingJobs() const { return engine_->state().jobs.size() - running_.size(); }
  const std::map<JobId, std::set<AttemptKey>>& running() const { return running_; }
  std::size_t placements() const { return placements_; }
  Position position() const { return engine_->state().cluster.position; }
  Snapshot snapshot() const { return engine_->state().snapshot(); }

 private:
  std::optional<Snapshot> snapshotAtOrBefore(Position /*position*/) const override { return {}; }
  void scanEvents(Position /*after*/, std::optional<JobId> /*job*/,
                  const std::function<bool(Event&&)>& /*visit*/) const override {}
  std::optional<Job> archivedJob(JobId /*id*/) const override { return {}; }
  void scanArchive(JobId /*after*/,
                   const std::function<bool(const Job&)>& /*visit*/) const override {}
  std::optional<Gang> archivedTask(JobId /*job*/, TaskId /*task*/) const override { return {}; }
  void append(Batch batch) override;
  void saveSnapshot(Snapshot snapshot) override;
  bool hasRoom() override { return true; }
  std::optional<JobId> jobOfRequest(const std::string& /*owner*/,
                                    const std::string& /*key*/) const override {
    return {};
  }
  std::string secretReference(const std::string& owner, std::string_view content) const override;
  std::optional<std::string> secret(const std::string& reference) const override;

  Micros wall() const override { return now_; }
  Micros steady() const override { return now_; }
  void wakeAt(std::optional<Micros> when) override { alarm_ = when; }

  void start(const Launch& launch) override { toStart_.push_back(launch.key); }
  void stop(const AttemptKey& key, Reason /*reason*/) override { toStop_.push_back(key); }
  void forget(const AttemptKey& /*key*/) override {}
  void recover() override {}
  void serve(const PodAccess& /*access*/) override {}
  void survey(const std::vector<std::string>& /*hostPaths*/) override {}
  void pruneOutput(const KeepLimit& /*limit*/) override {}
  std::unique_ptr<PodSession> openSession(const SessionRequest& /*request*/) override { return {}; }
  void readOutput(const OutputCursor& /*cursor*/, std::size_t /*limit*/,
                  std::function<void(OutputChunk)> done) override {
    done({});
  }
  Subscription watchOutput(const AttemptKey& /*key*/, std::function<void()> /*changed*/) override {
    return {};
  }

  Log* copy_;
  Micros now_ = kSecond;
  std::optional<Micros> alarm_;
  std::map<std::string, std::string> secrets_;
  std::vector<AttemptKey> toStart_;
  std::vector<AttemptKey> toStop_;
  std::map<JobId, std::set<AttemptKey>> running_;
  std::size_t placements_ = 0;
  std::unique_ptr<Engine> engine_;
};

}  // namespace rota::bench
