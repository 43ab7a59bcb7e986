// An attempt until the watch shows its pod, which is created at most once.

#include <pwd.h>
#include <spdlog/spdlog.h>

#include "core/wording.h"
#include "plugins/kubernetes/pods/attempts.h"
#include "plugins/kubernetes/pods/outcome.h"
#include "plugins/local/common/posix.h"

namespace rota::kube {
namespace {

std::optional<Identity> identityOnMachine(const std::string& owner) {
  constexpr std::size_t kLongestEntry = 16'384;
  std::string buffer(kLongestEntry, '\0');
  passwd entry{};
  passwd* found = nullptr;
  getpwnam_r(owner.c_str(), &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? std::nullopt : std::optional(Identity{entry.pw_uid, entry.pw_gid});
}

/// The same request would always be refused.
bool isRefusedForGood(const Response& answer) {
  return answer.code == 400 || answer.code == 413 || answer.code == 422;
}

}  // namespace

void PodAttempts::seekPod(Attempt& attempt) {
  constexpr Micros kLongestWatchLag = 10 * kSecond;
  if (!mayRequest(attempt)) {
    return;
  }
  if (attempt.presence == Presence::present) {
    // It may have come and gone between two lists.
    if (isDue(attempt, *attempt.createdAt + kLongestWatchLag) && takeTurn(attempt)) {
      lookUp(attempt);
    }
  } else if (attempt.presence == Presence::gone ||
             (attempt.presence == Presence::absent && attempt.stop)) {
    endWithoutPod(attempt);
  } else if (!takeTurn(attempt)) {
    return;
  } else if (attempt.presence == Presence::unsure) {
    readHistory(attempt);
  } else if (attempt.presence == Presence::named) {
    lookUp(attempt);
  } else if (!attempt.order) {
    attempt.turn.reset();
  } else if (provideCompanions(attempt)) {
    createPod(attempt);
  }
}

/// Turns keep a burst of creates from holding up every other request, and its own stops.
bool PodAttempts::takeTurn(Attempt& attempt) {
  if (!attempt.turn && turnsFree_ == 0) {
    waitingForTurn_.insert(attempt.key);
    return false;
  }
  if (!attempt.turn) {
    --turnsFree_;
    attempt.turn = Subscription(&turnsFree_, [this](void* /*counter*/) { ++turnsFree_; });
  }
  return true;
}

/// A look-up may go over the network and holds up the loop, so an answer is used for a while.
std::optional<Identity> PodAttempts::identityOf(const std::string& owner) {
  constexpr Micros kKept = 10 * kSecond;
  if (agenda_.now() >= identitiesExpireAt_) {
    identities_.clear();
    identitiesExpireAt_ = agenda_.now() + kKept;
  }
  const auto [entry, isNew] = identities_.try_emplace(owner);
  if (isNew) {
    entry->second = identityOnMachine(owner);
  }
  return entry->second;
}

/// Whether they are ready.
bool PodAttempts::provideCompanions(Attempt& attempt) {
  const std::shared_ptr<Order> order = attempt.order;
  if (!order->pod) {
    Objects objects;
    try {
      if (!order->launch.problem.empty()) {
        throw CannotRun(order->launch.problem);
      }
      objects = objectsOf(order->launch, api_.space(), identityOf(order->launch.owner));
    } catch (const CannotRun& error) {
      createFailed(attempt, {.code = 422, .message = error.what()});
      return false;
    }
    if (attempt.pod) {
      std::erase_if(objects.before,
                    [](const Object& object) { return object.life != Object::Life::gang; });
    }
    order->pod = std::move(objects.pod);
    companions_.provide(
        attempt.key, std::move(objects.before),
        [this, key = attempt.key, asker = std::weak_ptr(order)](const auto& outcome) {
          if (const auto waiting = asker.lock()) {
            waiting->provided = outcome;
            agenda_.add(key);
          }
        });
  }
  if (order->provided && !order->provided->ok()) {
    createFailed(attempt, *std::exchange(order->provided, std::nullopt));
  }
  return order->provided.has_value();
}

void PodAttempts::createPod(Attempt& attempt) {
  if (!marks_.put(attempt.key, version_)) {
    createFailed(attempt, {.code = 507,
                           .reason = "ControllerDisk",
                           .message = "the controller cannot write to its home: " +
                                      local::describeErrno(errno)});
    return;
  }
  const Object& pod = *attempt.order->pod;
  // The API would drop a template's misspelt field without a word.
  const bool hasTemplate = !attempt.order->launch.container->podTemplate.empty();
  const std::string path = pod.collection + (hasTemplate ? "?fieldValidation=Strict" : "");
  send(attempt, {"POST", path, pod.body}, [this](Attempt& sent, const Response& answer) {
    if (sent.pod) {
      return;
    }
    if (answer.ok()) {
      sent.presence = Presence::present;
      sent.createdAt = agenda_.now();
    } else if (answer.reason == "AlreadyExists") {
      sent.presence = Presence::named;
    } else if (isInconclusive(answer)) {
      sent.presence = Presence::unsure;
      createFailed(sent, answer);
    } else {
      marks_.erase(sent.key);
      createFailed(sent, answer);
    }
  });
}

void PodAttempts::createFailed(Attempt& attempt, const Response& failure) {
  attempt.turn.reset();
  if (attempt.order) {
    *attempt.order = {std::move(attempt.order->launch)};
  }
  if (isRefusedForGood(failure)) {
    attempt.order.reset();
  } else {
    backOff(attempt);
  }
  if (attempt.pod) {
    spdlog::warn("cannot update the group of job {}: {}", attempt.key.job, failure.message);
  } else if (isRefusedForGood(failure)) {
    end(attempt, {.cause = ExitCause::startFailed, .message = failure.message});
  } else if (failure.code != 0) {
    engine_.attemptWaits(
        attempt.key,
        {failure.reason.empty() ? concat("HTTP ", failure.code) : failure.reason, failure.message});
  }
}

void PodAttempts::updateGroup(Attempt& attempt) {
  if (attempt.order && (!attempt.order->launch.container->group ||
                        (isDue(attempt, attempt.notBefore) && provideCompanions(attempt)))) {
    attempt.order.reset();
  }
}

/// Replays what happened under the pod's name since just before its create was sent.
void PodAttempts::readHistory(Attempt& attempt) {
  const auto events = std::make_shared<std::string>();
  const auto done = [this, &attempt, events](const Response& answer) {
    const Subscription finished = std::move(attempt.request);
    attempt.turn.reset();
    agenda_.add(attempt.key);
    if (attempt.pod) {
      return;
    }
    if (!answer.ok() && answer.code != 410) {
      backOff(attempt);
      return;
    }
    // A history that has expired is an event too, and leaves it open whether there was a pod.
    attempt.presence = answer.ok() && events->empty() ? Presence::absent : Presence::named;
    for (const std::string_view line : local::split(*events, '\n')) {
      const auto parsed = JsonView::parse(line);
      const JsonView event(*parsed);
      if (event["type"].text() == "DELETED" && isOfHome(event["object"], state_.cluster.home)) {
        podDeleted(attempt.key, event["object"]);
      }
    }
  };
  attempt.request = api_.stream(
      concat(
          "/api/v1/namespaces/", escaped(api_.space()),
          "/pods?watch=1&timeoutSeconds=1&fieldSelector=", escaped("metadata.name=" + attempt.name),
          "&resourceVersion=", escaped(marks_.find(attempt.key).value_or("1"))),
      [events](std::string_view piece) { *events += piece; }, done);
}

void PodAttempts::lookUp(Attempt& attempt) {
  send(attempt, {"GET", podPath(api_, attempt.name)},
       [this](Attempt& sent, const Response& answer) {
         if (sent.pod) {
           return;
         }
         if (answer.code == 404) {
           markGone(sent);
         } else if (!answer.ok()) {
           backOff(sent);
         } else if (isOfHome(JsonView(*JsonView::parse(answer.body)), state_.cluster.home)) {
           sent.presence = Presence::present;
           sent.createdAt = agenda_.now();
         } else {
           sent.interference = {
               .cause = ExitCause::disrupted,
               .message = concat("the pod ", sent.name, " is not this controller's")};
           markGone(sent);
         }
       });
}

void PodAttempts::endWithoutPod(Attempt& attempt) {
  const Pod& live = *state_.livePod(attempt.key);
  Exit exit{.cause = ExitCause::stopped};
  if (attempt.stop == Reason::startDeadline && live.wait) {
    exit = exitOfLateStart(*live.wait);
  } else if (attempt.stop.value_or(Reason::supervisorLost) == Reason::supervisorLost) {
    // The engine gives that reason for a running attempt that was not found.
    exit = attempt.interference.value_or(
        Exit{.cause = ExitCause::lost,
             .message = "its pod vanished while the controller could not see it"});
  }
  exit.outputCut = live.startedAt.has_value();
  end(attempt, exit);
}

}  // namespace rota::kube
