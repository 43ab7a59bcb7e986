// What is noted of each attempt, and the choice of its next step.

#include "plugins/kubernetes/pods/attempts.h"

#include "core/kubernetes.h"
#include "core/pod_names.h"
#include "plugins/kubernetes/pods/outcome.h"
#include "plugins/kubernetes/sessions/sessions.h"

namespace rota::kube {

PodAttempts::PodAttempts(EventLoop& loop, Engine& engine, Launcher& launcher, Api& api,
                         Companions& companions, const std::filesystem::path& folder,
                         std::int64_t outputLimit)
    : loop_(loop),
      engine_(engine),
      state_(engine.state()),
      launcher_(launcher),
      api_(api),
      companions_(companions),
      marks_(folder / "creates"),
      logs_(PodLogs::create(loop, api, folder / "output",
                            std::bind_front(&Engine::attemptSilent, &engine), outputLimit)),
      pruner_(loop.uv(), local::Layout(folder / "output"), [this] { return keys(); }),
      agenda_(loop, std::bind_front(&PodAttempts::advance, this)) {
  marks_.keepOnly(keys());
}

/// Of those that the log has live.
std::vector<AttemptKey> PodAttempts::keys() const {
  std::vector<AttemptKey> live;
  for (const auto& [name, node] : state_.cluster.nodes) {
    const std::set<AttemptKey>& booked = state_.index.capacity.room(name).attempts;
    live.insert(live.end(), booked.begin(), booked.end());
  }
  return live;
}

PodAttempts::Attempt* PodAttempts::find(const AttemptKey& key) {
  const auto found = attempts_.find(key);
  return found == attempts_.end() ? nullptr : &found->second;
}

PodAttempts::Attempt& PodAttempts::findOrAdd(const AttemptKey& key) {
  agenda_.add(key);
  if (Attempt* known = find(key)) {
    return *known;
  }
  const Pod* live = state_.livePod(key);
  Attempt attempt{.key = key, .name = podNameOf(state_.cluster.home, key), .forgotten = !live};
  if (live != nullptr && live->state == PodState::running) {
    attempt.presence = Presence::named;
  }
  if (marks_.find(key)) {
    attempt.presence = Presence::unsure;
  }
  return attempts_.emplace(key, std::move(attempt)).first->second;
}

LivePod PodAttempts::liveOf(const Attempt& attempt) {
  return {attempt.key, attempt.name, attempt.pod->container, attempt.pod->ip};
}

void PodAttempts::start(const Launch& launch) {
  // An attempt that has ended is never live again, so the log itself refuses a late start.
  if (state_.livePod(launch.key) == nullptr) {
    return;
  }
  Attempt& attempt = findOrAdd(launch.key);
  if (!attempt.stop) {
    attempt.order = std::make_shared<Order>(Order{launch});
  }
  if (launch.access) {
    attempt.access = std::make_unique<PodAccess>(*launch.access);
  }
}

void PodAttempts::stop(const AttemptKey& key, Reason reason) {
  Attempt& attempt = findOrAdd(key);
  if (!attempt.stop) {
    attempt.stop = reason;
    attempt.order.reset();
    attempt.notBefore = 0;
  }
}

void PodAttempts::forget(const AttemptKey& key) {
  marks_.erase(key);
  companions_.review(key);
  Attempt* attempt = find(key);
  if (attempt != nullptr && !attempt->forgotten) {
    attempt->forgotten = true;
    attempt->notBefore = 0;
    attempt->endpoints.reset();
    logs_->drop(key);
    agenda_.add(key);
  }
}

void PodAttempts::serve(const PodAccess& access) {
  if (Attempt* attempt = find(access.key)) {
    attempt->access = std::make_unique<PodAccess>(access);
    agenda_.add(access.key);
  }
}

std::unique_ptr<PodSession> PodAttempts::openSession(const SessionRequest& request) {
  const Attempt* attempt = find(request.key);
  if (attempt == nullptr || !attempt->pod) {
    return sessionWithProblem(loop_, "Kubernetes has not shown the pod yet");
  }
  if (!attempt->pod->startedAt || attempt->forgotten) {
    return sessionWithProblem(loop_, "the pod is not running");
  }
  return openPodSession(loop_, api_, liveOf(*attempt), request);
}

void PodAttempts::endListing() {
  for (auto& [key, attempt] : attempts_) {
    if (attempt.pod && attempt.listing != listing_) {
      markGone(attempt);
    }
  }
}

void PodAttempts::podChanged(const AttemptKey& key, JsonView pod) {
  Attempt& attempt = findOrAdd(key);
  if (attempt.pod && attempt.pod->uid != pod["metadata"]["uid"].text()) {
    markGone(attempt);
  } else if (attempt.presence != Presence::gone) {
    observe(attempt, pod);
  }
}

void PodAttempts::podDeleted(const AttemptKey& key, JsonView pod) {
  podChanged(key, pod);
  markGone(attempts_.at(key));
}

std::optional<AttemptKey> PodAttempts::attemptOf(JsonView pod) const {
  const JsonView metadata = pod["metadata"];
  if (const auto known = byUid_.find(metadata["uid"].text()); known != byUid_.end()) {
    return known->second->key;
  }
  const std::string& home = state_.cluster.home;
  if (metadata["namespace"].text() != api_.space() || !isOfHome(pod, home)) {
    return std::nullopt;
  }
  auto key = attemptOfObject(pod);
  return key && podNameOf(home, *key) == metadata["name"].text() ? key : std::nullopt;
}

void PodAttempts::observe(Attempt& attempt, JsonView pod) {
  PodView view = readPodView(pod, attempt.pod ? attempt.pod->container : "");
  if (!attempt.pod) {
    byUid_.emplace(view.uid, &attempt);
  } else {
    // A kubelet may lose these while it cleans up.
    view.startedAt = attempt.pod->startedAt ? attempt.pod->startedAt : view.startedAt;
    view.end = attempt.pod->end ? attempt.pod->end : view.end;
  }
  if (!attempt.settled) {
    attempt.interference = interferenceWith(view, attempt.stop);
    attempt.settled = attempt.interference || view.hasEnded();
  }
  const auto note = [now = agenda_.now()](std::optional<Micros>& since, bool holds) {
    since = holds ? std::optional(since.value_or(now)) : std::nullopt;
  };
  note(attempt.boundAt, !view.node.empty());
  note(attempt.crowdedAt, lacksItsRoom(view));
  note(attempt.deletedAt, view.deletedAt.has_value());
  if (view.startedAt && !attempt.startedAt) {
    // Kubernetes cuts the time to a whole second, and a time limit must not come early.
    const Micros age = agenda_.clock().wall() - (*view.startedAt + kSecond);
    attempt.startedAt = agenda_.now() - std::max<Micros>(age, 0);
  }
  attempt.pod = std::move(view);
  attempt.presence = Presence::present;
  attempt.listing = listing_;
  if (attempt.pod->hasEnded()) {
    attempt.endpoints.reset();
  } else if (attempt.endpoints) {
    attempt.endpoints->podChanged(pod.json());
  } else if (attempt.access && attempt.startedAt) {
    openEndpoints(attempt, pod.json());
  }
}

void PodAttempts::markGone(Attempt& attempt) {
  if (attempt.pod && !attempt.settled) {
    attempt.pod->deletedAt = agenda_.clock().wall();
    attempt.interference = interferenceWith(*attempt.pod, attempt.stop);
    attempt.settled = true;
  }
  attempt.presence = Presence::gone;
  attempt.endpoints.reset();
  agenda_.add(attempt.key);
}

void PodAttempts::openEndpoints(Attempt& attempt, const Json& pod) {
  if (attempt.endpoints || attempt.forgotten || attempt.presence == Presence::gone ||
      attempt.pod->hasEnded()) {
    return;
  }
  attempt.endpoints = PodEndpoints::create(loop_, api_, liveOf(attempt), pod,
                                           [this, &attempt](const auto& reports) {
                                             attempt.reports = reports;
                                             attempt.reportsAreNew = true;
                                             agenda_.add(attempt.key);
                                           });
}

std::optional<FoundAttempt> PodAttempts::found(const AttemptKey& key) const {
  const auto entry = attempts_.find(key);
  if (entry == attempts_.end() || !entry->second.startedAt) {
    return std::nullopt;
  }
  const Attempt& attempt = entry->second;
  FoundAttempt found{.key = key, .silent = logs_->isSilent(key)};
  // With a start, the engine takes `endpoints` for all that there are.
  if (attempt.reports || state_.livePod(key)->state == PodState::starting) {
    found.startedAt = attempt.pod->startedAt;
    found.endpoints = attempt.reports.value_or(found.endpoints);
  }
  return found;
}

bool PodAttempts::staysUnknown(const Attempt& attempt) const {
  return attempt.forgotten && attempt.presence == Presence::present && attempt.startedAt &&
         !attempt.pod->hasEnded() && !attempt.pod->deletedAt && !attempt.stop &&
         isLeftRunning(state_, engine_.archive(), attempt.key, attempt.pod->node);
}

void PodAttempts::addUnknown(NodeReport& report) const {
  const auto ofThisEpoch = attempts_.lower_bound({.epoch = state_.cluster.epoch});
  for (const auto& [key, attempt] : std::ranges::subrange(attempts_.begin(), ofThisEpoch)) {
    if (staysUnknown(attempt) && attempt.pod->node == report.node.name) {
      report.attempts.push_back({key, attempt.pod->startedAt});
    }
  }
}

void PodAttempts::reportBinding(const AttemptKey& key) {
  const Attempt* attempt = find(key);
  const Pod* live = state_.livePod(key);
  if (attempt != nullptr && attempt->pod && live != nullptr && live->booking.node == kUnbound &&
      isKubernetesNode(state_.cluster, attempt->pod->node)) {
    engine_.attemptBound(key, attempt->pod->node);
  }
}

/// If not, the attempt is advanced then.
bool PodAttempts::isDue(const Attempt& attempt, Micros when) {
  if (when <= agenda_.now()) {
    return true;
  }
  agenda_.add(attempt.key, when);
  return false;
}

bool PodAttempts::mayRequest(const Attempt& attempt) {
  return !attempt.request && isDue(attempt, attempt.notBefore);
}

void PodAttempts::send(Attempt& attempt, Request request,
                       std::function<void(Attempt&, const Response&)> done) {
  attempt.request = api_.send(std::move(request),
                              [this, &attempt, done = std::move(done)](const Response& answer) {
                                const Subscription finished = std::move(attempt.request);
                                attempt.turn.reset();
                                attempt.failures = answer.ok() ? 0 : attempt.failures;
                                done(attempt, answer);
                                agenda_.add(attempt.key);
                              });
}

void PodAttempts::backOff(Attempt& attempt) {
  attempt.notBefore = agenda_.now() + pauseAfterFailures(++attempt.failures);
  agenda_.add(attempt.key, attempt.notBefore);
}

void PodAttempts::advance(const AttemptKey& key) {
  reportBinding(key);
  Attempt* attempt = find(key);
  if (attempt != nullptr && attempt->forgotten) {
    if (!staysUnknown(*attempt)) {
      release(*attempt);
    }
  } else if (attempt == nullptr || state_.livePod(key) == nullptr) {
    // Its end is on the way to the disk, and forget() follows.
  } else if (!attempt->pod) {
    seekPod(*attempt);
  } else {
    if (!attempt->request) {
      attempt->turn.reset();
    }
    reportProgress(*attempt);
    const bool gone = isOutOfReach(*attempt);
    if (!gone) {
      updateGroup(*attempt);
      keepDeadlines(*attempt);
      carryOutStop(*attempt);
    }
    finish(*attempt, gone);
  }
  if (turnsFree_ > 0 && !waitingForTurn_.empty()) {
    agenda_.add(waitingForTurn_.extract(waitingForTurn_.begin()).value());
  }
}

}  // namespace rota::kube
