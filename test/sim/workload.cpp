#include "core/wording.h"
#include "test/sim/action.h"

namespace rota::sim {
namespace {

/// Enough to compete for the nodes, and few enough to check them all at every step.
constexpr std::size_t kMostUnfinished = 8;

class Users {
 public:
  Users(World& world, Random& random) : world_(world), random_(random) {}

  bool submit() {
    const State& state = world_.state();
    if (state.jobs.size() - state.index.pools.size() - state.index.callers.size() >=
        kMostUnfinished) {
      return false;
    }
    Request request{drawCaller(random_), SubmitRequest{.directory = "/work"}};
    do {
      JobSpec spec = drawSpec(random_, world_.state().cluster.lastJob);
      if (world_.hasKubernetes() ? !random_.oneIn(4) : random_.oneIn(60)) {
        drawImage(spec, random_);
      }
      spec.name = concat("job-", ++names_);
      spec.env = {{"NAME", spec.name}};
      const std::string key = random_.oneIn(4) ? "" : "key-of-" + spec.name;
      request.submit->jobs.push_back({std::move(spec), key});
    } while (random_.oneIn(4));
    if (random_.oneIn(4)) {
      request.client = concat("client-", names_);
      world_.attach(*clients_.emplace(request.caller.user, request.client).first);
    }
    sent_.push_back(request);
    world_.ask(request);
    return true;
  }

  /// As a client does that cannot tell whether its request arrived.
  bool resend() {
    if (sent_.empty()) {
      return false;
    }
    Request request = random_.oneIn(2) ? sent_.back() : random_.pick(sent_);
    std::erase_if(request.submit->jobs,
                  [](const JobToSubmit& job) { return job.requestKey.empty(); });
    if (!request.client.empty() && !world_.isAttached({request.caller.user, request.client})) {
      return false;
    }
    world_.ask(request);
    return true;
  }

  bool control(JobAction action) {
    Request request{.caller = drawCaller(random_), .control = {.action = action}};
    do {
      request.control.jobs.push_back(drawJob());
    } while (random_.oneIn(3));
    request.control.priority = random_.among<std::uint32_t>({0, 1, 100, 101, 200, 500});
    world_.ask(request);
    return true;
  }

  bool update() {
    Request request{drawCaller(random_)};
    request.update = {drawJob(), random_.among({"", "default", "team"}),
                      random_.among<std::optional<Micros>>({{}, 0, 30 * kSecond})};
    if (world_.hasKubernetes() && random_.oneIn(2)) {
      request.update = {.job = request.update->job, .minResources = Resources{.cpu = kWhole}};
    }
    world_.ask(request);
    return true;
  }

  bool scale() {
    JobId id = drawJob();
    world_.state().jobs.scan(0, [&](const Job& job) {
      id = job.submission->spec.kind == JobKind::service && !random_.oneIn(3) ? job.id : id;
      return true;
    });
    Request request{drawCaller(random_)};
    request.scale = {id, {{random_.among({"worker", "worker", "chief"}), random_.below(4)}}};
    world_.ask(request);
    return true;
  }

  bool addEndpoint() {
    Request request{drawCaller(random_)};
    request.endpoint = {drawJob(), drawEndpoint(random_)};
    world_.ask(request);
    return true;
  }

  bool changeSecret() {
    Request request{drawCaller(random_)};
    request.secret = {{"blobs", {{"key", kCanary + request.caller.user}, {"type", "s3"}}},
                      random_.oneIn(4)};
    world_.ask(request);
    return true;
  }

  bool storeInsight() {
    Request request{drawCaller(random_)};
    request.insight = drawJob();
    world_.ask(request);
    return true;
  }

  bool silenceClient() {
    if (!clients_.empty()) {
      world_.loseContact(random_.pick(clients_));
    }
    return !clients_.empty();
  }

  bool reattach() {
    if (clients_.empty()) {
      return false;
    }
    const ClientId& client = random_.pick(clients_);
    const bool wasAway = !world_.isAttached(client);
    world_.attach(client);
    return wasAway;
  }

  bool endClient() {
    if (clients_.empty()) {
      return false;
    }
    const ClientId client = random_.pick(clients_);
    clients_.erase(client);
    world_.detach(client);
    return true;
  }

 private:
  JobId drawJob() {
    const JobId beyond = world_.state().cluster.lastJob + 1;
    return beyond - random_.below(std::min<JobId>(beyond, 10));
  }

  World& world_;
  Random& random_;
  int names_ = 0;
  std::vector<Request> sent_;
  std::set<ClientId> clients_;  // Alive, attached or not.
};

}  // namespace

Actions workloadActions(World& world, Random& random) {
  const auto users = std::make_shared<Users>(world, random);
  const auto act = [users, &world](auto deed, auto... arguments) {
    return [=, &world] { return world.isUp() && std::invoke(deed, users, arguments...); };
  };
  return {{"submit", 16, act(&Users::submit)},
          {"resend", 3, act(&Users::resend)},
          {"kill", 3, act(&Users::control, JobAction::kill)},
          {"pause", 3, act(&Users::control, JobAction::pause)},
          {"resume", 6, act(&Users::control, JobAction::resume)},
          {"retry", 3, act(&Users::control, JobAction::retry)},
          {"set priority", 2, act(&Users::control, JobAction::setPriority)},
          {"approve", 4, act(&Users::control, JobAction::approve)},
          {"update", 2, act(&Users::update)},
          {"scale", 5, act(&Users::scale)},
          {"add endpoint", 4, act(&Users::addEndpoint)},
          {"change secret", 2, act(&Users::changeSecret)},
          {"insight", 1, act(&Users::storeInsight)},
          {"client falls silent", 1, act(&Users::silenceClient)},
          {"client returns", 4, act(&Users::reattach)},
          {"client ends", 1, act(&Users::endClient)}};
}

}  // namespace rota::sim
