#pragma once

#include "core/engine.h"
#include "plugins/kubernetes/output/pod_logs.h"
#include "plugins/kubernetes/pods/companions.h"
#include "plugins/kubernetes/pods/create_marks.h"
#include "plugins/kubernetes/pods/pod_view.h"
#include "plugins/kubernetes/tools/pod_endpoints.h"
#include "plugins/local/output_pruner.h"

namespace rota::kube {

/// Each attempt and its pod, from the create to the deletion.
///
/// Calls, answers and the watch only note what they learn. advance(), from the loop, then reports
/// it and takes the next step, with one request at a time for each attempt.
class PodAttempts {
 public:
  PodAttempts(EventLoop& loop, Engine& engine, Launcher& launcher, Api& api, Companions& companions,
              const std::filesystem::path& folder, std::int64_t outputLimit);

  // As in Launcher.
  void start(const Launch& launch);
  void stop(const AttemptKey& key, Reason reason);
  void forget(const AttemptKey& key);
  void serve(const PodAccess& access);
  std::unique_ptr<PodSession> openSession(const SessionRequest& request);
  PodLogs& logs() { return *logs_; }
  void pruneOutput(const KeepLimit& limit) { pruner_.prune(limit); }

  // From the watch. Between the first two, each pod that still exists is given again.
  void beginListing() { ++listing_; }
  void endListing();
  void podChanged(const AttemptKey& key, JsonView pod);
  void podDeleted(const AttemptKey& key, JsonView pod);
  void reached(const std::string& version) { version_ = version; }

  /// Whose pod it is, if Rota's. One that was seen before is known whatever has become of its
  /// marks.
  std::optional<AttemptKey> attemptOf(JsonView pod) const;

  /// While what the watch has told may be stale, nothing is reported or requested.
  void pause(bool paused) { agenda_.pause(paused); }

  /// For a NodeReport. Nothing unless its pod has started, so that the engine repeats start().
  std::optional<FoundAttempt> found(const AttemptKey& key) const;

  /// Adds the node's pods that began after the backup that was restored.
  void addUnknown(NodeReport& report) const;

  /// Reports the attempt's node, if another scheduler has chosen one that the engine knows.
  void reportBinding(const AttemptKey& key);

 private:
  enum class Presence : std::uint8_t {
    absent,   // It has never had a pod.
    unsure,   // A create had no clear answer.
    named,    // A pod has had its name.
    present,  // The watch may not have shown it yet.
    gone
  };
  enum class Output : std::uint8_t { open, followed, finishing, whole, cut };

  /// One call of start(), until its objects are made.
  struct Order {
    Launch launch;
    std::optional<Object> pod{};         // Once its companions are asked for.
    std::optional<Response> provided{};  // How that went.
  };

  struct Attempt {
    AttemptKey key;
    std::string name;
    Presence presence = Presence::absent;
    std::optional<PodView> pod{};
    std::uint32_t listing = 0;

    std::shared_ptr<Order> order{};
    Subscription turn{};
    Subscription request{};
    std::uint32_t failures = 0;
    Micros notBefore = 0;

    // On the steady clock, as first seen.
    std::optional<Micros> createdAt{};
    std::optional<Micros> boundAt{};
    std::optional<Micros> startedAt{};
    std::optional<Micros> crowdedAt{};
    std::optional<Micros> deletedAt{};

    std::optional<Reason> stop{};
    bool settled = false;  // Whether its own end came first, or `interference`.
    std::optional<Exit> interference{};
    Output output = Output::open;
    bool noted = false;  // Its stop annotation was sent.
    bool deleted = false;
    bool forgotten = false;
    bool unheld = false;  // Its finalizer's removal was sent.

    std::unique_ptr<PodAccess> access{};  // Until `endpoints` has it.
    std::unique_ptr<PodEndpoints> endpoints{};
    std::optional<std::vector<EndpointReport>> reports{};
    bool reportsAreNew = false;
  };

  // attempts.cpp
  Attempt* find(const AttemptKey& key);
  Attempt& findOrAdd(const AttemptKey& key);
  static LivePod liveOf(const Attempt& attempt);
  bool staysUnknown(const Attempt& attempt) const;
  std::vector<AttemptKey> keys() const;
  void observe(Attempt& attempt, JsonView pod);
  void markGone(Attempt& attempt);
  void openEndpoints(Attempt& attempt, const Json& pod);
  bool isDue(const Attempt& attempt, Micros when);
  bool mayRequest(const Attempt& attempt);
  void send(Attempt& attempt, Request request, std::function<void(Attempt&, const Response&)> done);
  void backOff(Attempt& attempt);
  void advance(const AttemptKey& key);

  // attempts_create.cpp
  void seekPod(Attempt& attempt);
  bool takeTurn(Attempt& attempt);
  std::optional<Identity> identityOf(const std::string& owner);
  bool provideCompanions(Attempt& attempt);
  void createPod(Attempt& attempt);
  void createFailed(Attempt& attempt, const Response& failure);
  void updateGroup(Attempt& attempt);
  void readHistory(Attempt& attempt);
  void lookUp(Attempt& attempt);
  void endWithoutPod(Attempt& attempt);

  // attempts_run.cpp
  void reportProgress(Attempt& attempt);
  void keepDeadlines(Attempt& attempt);
  bool isOutOfReach(Attempt& attempt);
  void finish(Attempt& attempt, bool gone);
  void end(Attempt& attempt, const Exit& exit);
  void carryOutStop(Attempt& attempt);
  void deletePod(Attempt& attempt);
  void cannotYet(const char* deed, Attempt& attempt, const Response& answer);
  void release(Attempt& attempt);

  EventLoop& loop_;
  Engine& engine_;
  const State& state_;
  Launcher& launcher_;
  Api& api_;
  Companions& companions_;
  CreateMarks marks_;
  std::unique_ptr<PodLogs> logs_;
  local::OutputPruner pruner_;
  Agenda<AttemptKey> agenda_;
  std::uint32_t listing_ = 0;
  std::string version_;
  std::size_t turnsFree_ = 32;
  std::set<AttemptKey> waitingForTurn_;
  std::map<std::string, std::optional<Identity>> identities_;  // By owner.
  Micros identitiesExpireAt_ = 0;
  std::map<std::string, const Attempt*> byUid_;
  std::map<AttemptKey, Attempt> attempts_;
};

}  // namespace rota::kube
