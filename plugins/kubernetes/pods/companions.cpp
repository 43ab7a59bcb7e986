#include "plugins/kubernetes/pods/companions.h"

#include <spdlog/spdlog.h>

#include "core/job.h"
#include "core/pod_names.h"
#include "core/restore.h"
#include "core/wording.h"
#include "plugins/kubernetes/client/watch.h"
#include "plugins/kubernetes/objects/labels.h"
#include "plugins/kubernetes/pods/pod_view.h"
#include "plugins/local/common/posix.h"

namespace rota::kube {
namespace {

AttemptKey ownerFor(Object::Life life, const AttemptKey& key) {
  if (life == Object::Life::job) {
    return {.job = key.job};
  }
  return life == Object::Life::pod
             ? key
             : AttemptKey{
                   .epoch = key.epoch, .job = key.job, .task = key.task, .attempt = key.attempt};
}

/// Of an attempt that no gang has, if its own is no more.
AttemptKey ownerOfListed(const State& state, JsonView object) {
  if (const auto key = attemptOfObject(object)) {
    return *key;
  }
  const JsonView labels = object["metadata"]["labels"];
  const auto id = static_cast<JobId>(local::leadingNumber(labels[kJobLabel].text()).value_or(0));
  const Job* job = state.jobs.find(id);
  if (!labels[kGangLabel] || job == nullptr) {
    return {.job = id};
  }
  const std::string& name = labels[kGangLabel].text();
  const auto task = static_cast<std::uint32_t>(
      local::leadingNumber(name.substr(name.rfind('t') + 1)).value_or(0));
  const Gang* gang = findGang(*job, task);
  AttemptKey gone{.job = id, .attempt = UINT32_MAX};
  if (gang == nullptr) {
    return gone;
  }
  const AttemptKey key{.epoch = gang->epoch, .job = id, .task = task, .attempt = gang->attempt};
  return gangNameOf(state.cluster.home, key) == name ? key : gone;
}

/// Replaces whole fields, since a merge would keep the resources that a group no longer names.
Request updateOf(const std::string& path, const std::string& uid, const std::string& body) {
  const auto parsed = JsonView::parse(body);
  const JsonView object(*parsed);
  std::string steps = concat(R"([{"op":"test","path":"/metadata/uid","value":)", asJsonString(uid));
  const auto set = [&steps](const char* field, JsonView value) {
    steps += concat(R"(},{"op":"add","path":")", field, R"(","value":)", value.dump());
  };
  if (object["kind"].text() == "PodGroup") {
    set("/spec/minMember", object["spec"]["minMember"]);
    set("/spec/minResources", object["spec"]["minResources"]);  // A null is dropped.
  } else if (object["data"]) {
    set("/data", object["data"]);
  }
  return {"PATCH", path, steps + "}]", "application/json-patch+json"};
}

}  // namespace

Request deletionOf(const std::string& path, const std::string& uid, Micros grace) {
  return {"DELETE", path,
          concat(R"({"preconditions":{"uid":)", asJsonString(uid), "}",
                 grace > 0 ? concat(R"(,"gracePeriodSeconds":)", grace / kSecond) : "", "}")};
}

Companions::Companions(EventLoop& loop, Api& api, const State& state)
    : loop_(loop),
      api_(api),
      state_(state),
      agenda_(loop, std::bind_front(&Companions::step, this)) {}

Companions::Entry& Companions::enter(const std::string& collection, const std::string& path,
                                     const AttemptKey& owner) {
  const auto [entry, isNew] = entries_.try_emplace(path, Entry{collection, owner});
  if (isNew) {
    byOwner_.emplace(owner, path);
  }
  return entry->second;
}

void Companions::provide(const AttemptKey& key, std::vector<Object> objects, Done done) {
  struct Tally {
    std::size_t left;
    Done done;
    Response outcome{.code = 200};
  };
  const auto tally = std::make_shared<Tally>(Tally{objects.size() + 1, std::move(done)});
  const auto count = [tally](const Response& outcome) {
    if (tally->outcome.ok() && !outcome.ok()) {
      tally->outcome = outcome;
    }
    if (--tally->left == 0) {
      tally->done(tally->outcome);
    }
  };
  for (Object& object : objects) {
    const std::string path = concat(object.collection, "/", escaped(object.name));
    Entry& entry = enter(object.collection, path, ownerFor(object.life, key));
    // A later attempt writes it again, since its loss may be why the last one failed.
    if (!entry.request && entry.waiters.empty() && !entry.uid.empty() &&
        entry.attempt >= key.attempt && entry.written == std::hash<std::string>()(object.body)) {
      count({.code = 200});
      continue;
    }
    entry.attempt = std::max(entry.attempt, key.attempt);
    entry.body = std::move(object.body);
    entry.waiters.emplace_back(count);
    agenda_.add(path);
  }
  count({.code = 200});
}

void Companions::review(const AttemptKey& key) {
  for (const auto life : {Object::Life::pod, Object::Life::gang, Object::Life::job}) {
    const AttemptKey owner = ownerFor(life, key);
    for (auto owned = byOwner_.lower_bound({owner, ""});
         owned != byOwner_.end() && owned->first == owner; ++owned) {
      agenda_.add(owned->second);
    }
  }
}

void Companions::adoptAll() {
  const std::string space = "/namespaces/" + escaped(api_.space());
  for (const auto& [group, plural] : {std::pair("/api/v1", "/secrets"),
                                      {"/api/v1", "/services"},
                                      {"/apis/scheduling.volcano.sh/v1beta1", "/podgroups"},
                                      {"/apis/scheduling.x-k8s.io/v1alpha1", "/podgroups"}}) {
    const std::string collection = concat(group, space, plural);
    listings_[collection] = watch(
        loop_, api_,
        concat(collection,
               "?labelSelector=", escaped(concat(kHomeLabel, "=", state_.cluster.home))),
        {.listing = [] {},
         .changed = [this, collection](const Json& object) { adopt(collection, JsonView(object)); },
         .listed = [this, collection] { listings_.erase(std::string(collection)); },
         .deleted = [](const Json& /*object*/) {},
         .failed =
             [this, collection](const Response& failure) {
               // The cluster has no such kind, or Rota no right to it.
               if (failure.code == 404 || failure.code == 403) {
                 listings_.erase(std::string(collection));
               }
             },
         .resumed = [] {}});
  }
}

void Companions::adopt(const std::string& collection, JsonView object) {
  const std::string path = concat(collection, "/", escaped(object["metadata"]["name"].text()));
  if (!entries_.contains(path)) {
    enter(collection, path, ownerOfListed(state_, object)).uid = object["metadata"]["uid"].text();
    agenda_.add(path);
  }
}

bool Companions::isNeeded(const AttemptKey& owner) const {
  if (hasUnknownPod(state_.cluster, owner.job)) {
    return true;
  }
  const Job* job = state_.jobs.find(owner.job);
  if (job == nullptr || owner.attempt == 0) {
    return job != nullptr && job->state != JobState::paused;
  }
  if (!owner.role.empty()) {
    return state_.livePod(owner) != nullptr;
  }
  const Gang* gang = findGang(*job, owner.task);
  return gang != nullptr && holdsBookings(*gang) && gang->epoch == owner.epoch &&
         gang->attempt == owner.attempt;
}

void Companions::step(const std::string& path) {
  const auto found = entries_.find(path);
  if (found == entries_.end() || found->second.request) {
    return;
  }
  Entry& entry = found->second;
  const bool wanted = !entry.waiters.empty();
  if (!wanted && isNeeded(entry.owner)) {
    return;
  }
  if (!wanted && agenda_.now() < entry.notBefore) {
    agenda_.add(path, entry.notBefore);
  } else if (entry.mayExist) {
    lookUp(path);
  } else if (wanted && !entry.outdated) {
    entry.uid.empty() ? create(path, entry) : update(path, entry);
  } else if (!entry.uid.empty()) {
    remove(path, entry);
  } else {
    byOwner_.erase({entry.owner, path});
    entries_.erase(found);
  }
}

void Companions::send(const std::string& path, Request request,
                      std::function<void(Entry&, const Response&)> done) {
  entries_.at(path).request =
      api_.send(std::move(request), [this, path, done = std::move(done)](const Response& answer) {
        Entry& entry = entries_.at(path);
        const Subscription finished = std::move(entry.request);
        done(entry, answer);
        agenda_.add(path);
      });
}

void Companions::create(const std::string& path, Entry& entry) {
  send(path, {"POST", entry.collection, entry.body},
       [this, hash = std::hash<std::string>()(entry.body)](Entry& entry, const Response& answer) {
         entry.mayExist = answer.code == 409 || isInconclusive(answer);
         if (answer.ok()) {
           entry.uid = JsonView(*JsonView::parse(answer.body))["metadata"]["uid"].text();
           entry.written = hash;
         }
         if (answer.code == 404 && answer.reason.empty()) {
           settle(entry, {.code = answer.code,
                          .reason = "NotInstalled",
                          .message = "the cluster does not serve " + entry.collection});
         } else if (answer.code != 409) {
           settle(entry, answer);
         }
       });
}

void Companions::lookUp(const std::string& path) {
  send(path, {"GET", path}, [this](Entry& entry, const Response& answer) {
    if (!answer.ok() && answer.code != 404) {
      settle(entry, answer);
      return;
    }
    entry.mayExist = false;
    const auto parsed = JsonView::parse(answer.body);
    const JsonView object(*parsed);
    if (answer.ok() && isOfHome(object, state_.cluster.home)) {
      entry.uid = object["metadata"]["uid"].text();
    } else if (answer.ok()) {
      settle(entry, {.code = 409,
                     .reason = "AlreadyExists",
                     .message = concat("the ", object["kind"].text(), " ",
                                       object["metadata"]["name"].text(),
                                       " exists, and is not this controller's")});
    }
  });
}

void Companions::update(const std::string& path, Entry& entry) {
  send(path, updateOf(path, entry.uid, entry.body),
       [this, hash = std::hash<std::string>()(entry.body)](Entry& entry, const Response& answer) {
         if (answer.code == 404) {
           entry.uid.clear();
           return;
         }
         entry.written = answer.ok() ? hash : 0;
         // An immutable Secret, with the keys of a job that has since ended and been retried.
         entry.outdated = answer.code == 422 && !entry.collection.ends_with("/podgroups");
         if (!entry.outdated) {
           settle(entry, answer);
         }
       });
}

void Companions::remove(const std::string& path, Entry& entry) {
  send(path, deletionOf(path, entry.uid), [this, path](Entry& entry, const Response& answer) {
    if (answer.ok() || answer.code == 404 || answer.code == 409) {
      entry.uid.clear();
      entry.outdated = false;
      return;
    }
    if (entry.failures == 0) {
      spdlog::warn("cannot delete {} yet: {}", path, answer.message);
    }
    settle(entry, answer);
  });
}

void Companions::settle(Entry& entry, const Response& outcome) {
  if (outcome.ok() && entry.written != std::hash<std::string>()(entry.body)) {
    return;  // A newer body came meanwhile.
  }
  entry.failures = outcome.ok() ? 0 : entry.failures + 1;
  entry.notBefore = outcome.ok() ? 0 : agenda_.now() + pauseAfterFailures(entry.failures);
  entry.body = std::string();
  for (const Done& done : std::exchange(entry.waiters, {})) {
    done(outcome);
  }
}

}  // namespace rota::kube
