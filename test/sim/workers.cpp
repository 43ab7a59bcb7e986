// What clients and the broker ask for warm workers. The broker's part has no plan: it names workers
// and bookings whether or not that still makes sense.

#include "core/workers.h"

#include <algorithm>

#include "core/job.h"
#include "core/wording.h"
#include "test/sim/action.h"

namespace rota::sim {
namespace {

constexpr std::size_t kMostCallers = 4;
constexpr std::size_t kMostWorkers = 8;
constexpr std::size_t kKeysRemembered = 12;

class Calling {
 public:
  Calling(World& world, Random& random) : world_(world), random_(random) {}

  bool open() {
    if (world_.state().index.callers.size() >= kMostCallers) {
      return false;
    }
    Request request{drawCaller(random_)};
    request.client = concat("caller-", ++names_);
    request.open = {drawAsked(), drawCallsRequest()};
    world_.attach({request.caller.user, request.client});
    opened_.push_back(request);
    world_.ask(request);
    return true;
  }

  bool reopen() {
    if (opened_.empty() || !world_.isAttached(clientOf(opened_.back()))) {
      return false;
    }
    world_.ask(opened_.back());
    return true;
  }

  /// The broker passes it on only for a job of calls.
  bool close() {
    const FoundJob job = world_.engine().find(drawCalls());
    if (!job || !isCalls(*job)) {
      return false;
    }
    world_.ask({.caller = {job->submission->owner}, .close = job->id});
    return true;
  }

  bool prestart() {
    Request request{drawCaller(random_)};
    request.prestart = {drawCalls()};
    if (!random_.oneIn(3)) {
      request.prestart->nodes.emplace();
      while (random_.oneIn(2)) {
        request.prestart->nodes->push_back(drawNodeName());
      }
    }
    world_.ask(request);
    return true;
  }

  bool staff() {
    rememberPods();
    Staffing staffing;
    while (!random_.oneIn(3)) {
      staffing.wanted.emplace(drawCalls(), 0).first->second = random_.below(4);
    }
    while (!workers_.empty() && random_.oneIn(2)) {
      staffing.ready.push_back(random_.pick(workers_));
    }
    while (!workers_.empty() && random_.oneIn(8)) {
      const AttemptKey& worker = random_.pick(workers_);
      staffing.stops.emplace_back(
          worker, random_.among({Reason::scaledDown, Reason::stalled, Reason::startDeadline}));
    }
    while (!bookings_.empty() && random_.oneIn(2)) {
      staffing.releases.push_back(random_.pick(bookings_));
    }
    if (const auto& pools = world_.state().index.pools; !pools.empty() && random_.oneIn(4)) {
      const JobId pool = random_.oneIn(8) ? drawCalls() : random_.pick(pools).second;
      const Job* job = world_.state().jobs.find(pool);
      if (job == nullptr || job->placedGangs < kMostWorkers) {
        staffing.starts.emplace_back(pool, drawNodeName());
      }
    }
    world_.engine().staff(staffing);
    return true;
  }

  bool changeClient(void (World::*change)(const ClientId&)) {
    if (!opened_.empty()) {
      const std::size_t back = random_.below(std::min(opened_.size(), kMostCallers));
      const ClientId client = clientOf(opened_[opened_.size() - 1 - back]);
      if (!world_.sawClose(client)) {
        (world_.*change)(client);
      }
    }
    return !opened_.empty();
  }

 private:
  static ClientId clientOf(const Request& request) { return {request.caller.user, request.client}; }

  JobSpec drawAsked() {
    JobSpec spec = drawSpec(random_, 0);
    spec.name = concat("calls-", names_);
    Role& role = spec.roles.front();
    role.replicas = random_.oneIn(20) ? 0 : random_.between(1, 4);
    if (random_.oneIn(3)) {
      role.resources = {.cpu = kWhole, .gpu = random_.among<std::int64_t>({250, 500, kWhole})};
    }
    return spec;
  }

  CallsRequest drawCallsRequest() {
    CallsRequest request{.requestKey = concat("key-of-calls-", names_),
                         .pool = {.command = {"work"},
                                  .directory = "/work",
                                  .inherited = {{{"NAME", "workers"}}},
                                  .setup = kCanary + "set-up",
                                  .setupTimeout = kSecond}};
    if (random_.oneIn(4)) {
      request.pool.command = {random_.among({kMissingProgram, kStubbornProgram, kHangingProgram})};
    }
    if (random_.oneIn(3)) {
      request.actor = kCanary + "actor";
      request.name = random_.among({"", "first", "second"});
      request.detached = random_.oneIn(2);
    }
    return request;
  }

  /// Mostly a job of calls. Otherwise any recent job, or none.
  JobId drawCalls() {
    const State& state = world_.state();
    if (!state.index.callers.empty() && !random_.oneIn(5)) {
      return random_.pick(state.index.callers).second;
    }
    const JobId beyond = state.cluster.lastJob + 1;
    return beyond - random_.below(std::min<JobId>(beyond, 10));
  }

  std::string drawNodeName() {
    return random_.oneIn(20) ? "nowhere" : drawNode(world_, random_).info().name;
  }

  /// The latest stay, also after their end.
  void rememberPods() {
    world_.state().jobs.scan(0, [this](const Job& job) {
      std::deque<AttemptKey>& keys = isPool(job) ? workers_ : bookings_;
      for (const auto& [task, gang] : job.gangs) {
        const AttemptKey key = keyOf(job.id, gang, gang.pods.front());
        if (isOnDemand(job) && holdsBookings(gang) && std::ranges::count(keys, key) == 0) {
          keys.push_front(key);
          keys.resize(std::min(keys.size(), kKeysRemembered));
        }
      }
      return true;
    });
  }

  World& world_;
  Random& random_;
  int names_ = 0;
  std::vector<Request> opened_;
  std::deque<AttemptKey> workers_;
  std::deque<AttemptKey> bookings_;
};

}  // namespace

Actions workerActions(World& world, Random& random) {
  const auto calling = std::make_shared<Calling>(world, random);
  const auto act = [calling, &world](auto deed, auto... arguments) {
    return [=, &world] { return world.isUp() && std::invoke(deed, calling, arguments...); };
  };
  return {{"open calls", 16, act(&Calling::open)},
          {"open calls again", 2, act(&Calling::reopen)},
          {"close calls", 3, act(&Calling::close)},
          {"prestart", 5, act(&Calling::prestart)},
          {"staff", 60, act(&Calling::staff)},
          {"caller falls silent", 1, act(&Calling::changeClient, &World::loseContact)},
          {"caller returns", 12, act(&Calling::changeClient, &World::attach)},
          {"caller ends", 2, act(&Calling::changeClient, &World::detach)}};
}

}  // namespace rota::sim
