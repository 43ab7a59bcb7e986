#pragma once

#include "core/state.h"
#include "plugins/kubernetes/agenda.h"
#include "plugins/kubernetes/client/api.h"
#include "plugins/kubernetes/json_view.h"
#include "plugins/kubernetes/objects/objects.h"

namespace rota::kube {

/// The objects that go with pods, such as Services, Secrets and PodGroups. Each is made when a pod
/// first needs it, and deleted once the state says that its job, gang or pod has ended.
class Companions {
 public:
  using Done = std::function<void(const Response&)>;

  Companions(EventLoop& loop, Api& api, const State& state);

  /// Makes the objects, or brings them up to date. `done` gets the first failure, or else a
  /// success, possibly during the call. Nothing is tried again unasked.
  void provide(const AttemptKey& key, std::vector<Object> objects, Done done);

  /// The attempt has ended, and maybe its gang and its job.
  void review(const AttemptKey& key);
  void review(JobId job) { review({.job = job}); }

  /// Lists what earlier controllers of this home have left, and reviews it.
  void adoptAll();

  void pause(bool paused) { agenda_.pause(paused); }

 private:
  struct Entry {
    std::string collection;
    AttemptKey owner;           // Without the fields that its life does not depend on.
    std::string uid{};          // If it is known to exist.
    bool mayExist = false;      // A create had no clear answer.
    bool outdated = false;      // It can only be deleted, and made anew.
    std::string body{};         // While it is to be written.
    std::size_t written = 0;    // The hash of the last body that was.
    std::uint32_t attempt = 0;  // For which that was.
    std::vector<Done> waiters{};
    Subscription request{};
    std::uint32_t failures = 0;
    Micros notBefore = 0;
  };

  Entry& enter(const std::string& collection, const std::string& path, const AttemptKey& owner);
  void adopt(const std::string& collection, JsonView object);
  bool isNeeded(const AttemptKey& owner) const;
  void step(const std::string& path);
  void send(const std::string& path, Request request,
            std::function<void(Entry&, const Response&)> done);
  void create(const std::string& path, Entry& entry);
  void lookUp(const std::string& path);
  void update(const std::string& path, Entry& entry);
  void remove(const std::string& path, Entry& entry);
  void settle(Entry& entry, const Response& outcome);

  EventLoop& loop_;
  Api& api_;
  const State& state_;
  std::map<std::string, Entry> entries_;  // By path.
  std::set<std::pair<AttemptKey, std::string>> byOwner_;
  std::map<std::string, Subscription> listings_;
  Agenda<std::string> agenda_;
};

/// Whether a write that had this answer may have taken effect all the same.
inline bool isInconclusive(const Response& answer) {
  return answer.code == 0 || answer.code == 408 || answer.code >= 500;
}

/// Deletes that very object. A `grace` of 0 is the object's own.
Request deletionOf(const std::string& path, const std::string& uid, Micros grace = 0);

}  // namespace rota::kube
