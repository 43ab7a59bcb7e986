#include "core/endpoints.h"

#include <algorithm>

#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// An endpoint runs only if it has accepted connections, and once its node is quiet, exactly if it
/// does. No two pods share a port, a pod that waits for ssh does, and no key is logged or changes.
class Endpoints final : public Check {
 public:
  explicit Endpoints(const Context& context) : Check(context) {
    coverage_.expect(kWaited);
    coverage_.expect(kCompared);
  }

  void opened(const AttemptKey& key, const EndpointReport& endpoint) override {
    opened_[key][endpoint.name] = endpoint.port;
  }

  void called(const SimNode& /*node*/, const Call& call) override {
    if (call.kind == Call::Kind::serve) {
      requireLogged(call.access);
    } else if (call.launch.access) {
      requireLogged(*call.launch.access);
    }
  }

  void spawned(const SimNode& node, const Launch& launch) override {
    std::multiset<std::uint16_t> ports;
    for (const auto& [key, process] : node.processes()) {
      for (const BookedPort& port : process.launch.booking.ports) {
        if (!port.own) {
          ports.insert(port.number);
        }
      }
    }
    for (const BookedPort& port : launch.booking.ports) {
      require(port.own || ports.count(*ports.insert(port.number)) == 1,
              "promise 5: ", nameOf(launch.key), " gets port ", port.number, ", which is in use");
    }
    for (const StoreSecret& secret : launch.secrets) {
      require(secret.settings.at(0).value == kCanary + launch.owner, nameOf(launch.key),
              " gets another user's secret");
    }
    require(std::ranges::none_of(launch.env, [](const auto& entry) { return leaks(entry.value); }),
            nameOf(launch.key), " has a secret in its environment");
    requirePeersReachable(launch.key);
  }

  void stored(const Event& event) override {
    require(!leaks(event.pack()), "position ", event.position, " holds a secret");
    if (as<JobEnded>(event)) {
      keys_.erase(*event.job);
    }
    const auto* changed = as<EndpointChanged>(event);
    if (changed == nullptr || changed->endpoint->state != EndpointState::running) {
      return;
    }
    const Endpoint& endpoint = *changed->endpoint;
    const auto& pods = ledger_.jobs.at(*event.job).tasks.at(endpoint.task).pods;
    const auto pod = std::ranges::find_if(pods, [&](const AttemptKey& key) {
      return key.role == endpoint.role && key.index == endpoint.index;
    });
    require(opened_[*pod][endpoint.name] == endpoint.port, endpoint.id,
            " runs, and has accepted nothing there");
  }

  void stepped() override {
    if (!world_.isUp() || world_.log.unsyncedBatches() > 0) {
      return;
    }
    for (const auto& [name, node] : world_.nodes) {
      for (const auto& [key, process] : node.processes()) {
        if (isQuiet(node) && process.startedAt && world_.state().livePod(key) != nullptr) {
          requireCurrent(world_.state().job(key.job), process);
        }
      }
    }
  }

 private:
  static constexpr const char* kWaited = "a pod starts after its peers' ssh";
  static constexpr const char* kCompared = "an endpoint is compared with its node";

  static bool leaks(const std::string& text) { return text.find(kCanary) != std::string::npos; }

  static bool isQuiet(const SimNode& node) {
    return !node.isCut() && !node.hasCalls() && node.deliverableReports() == 0;
  }

  void requireLogged(const PodAccess& access) {
    const JobId job = access.key.job;
    for (const EndpointSpec& endpoint : access.endpoints) {
      require(std::ranges::count(ledger_.jobs.at(job).endpoints, endpoint.name,
                                 &EndpointSpec::name) == 1,
              "promise 1: ", nameOf(access.key), " opens ", endpoint.name,
              ", which is not on disk");
    }
    require(leaks(access.keys.userKey) &&
                keys_.try_emplace(job, access.keys).first->second == access.keys,
            "the keys of job ", job, " are missing, or have changed");
  }

  void requirePeersReachable(const AttemptKey& key) {
    const Ledger::Entry& job = ledger_.jobs.at(key.job);
    if (!roleNamed(job.spec(), key.role).waitForSsh) {
      return;
    }
    coverage_.count(kWaited);
    for (const AttemptKey& peer : job.tasks.at(key.task).pods) {
      const SimNode& node = world_.nodes.at(ledger_.attempts.at(peer).booking.node);
      require(peer.role == key.role || opened_[peer].contains("ssh") ||
                  ledger_.attempts.at(peer).end || node.exits().contains(peer),
              nameOf(key), " starts before ssh on ", nameOf(peer));
    }
  }

  void requireCurrent(const Job& job, const SimNode::Process& process) {
    const AttemptKey& key = process.launch.key;
    const Gang& gang = gangOf(job, key.task);
    for (const auto& [id, endpoint] : endpointsOf(job)) {
      if (endpoint.task != key.task || endpoint.role != key.role || endpoint.index != key.index ||
          gang.phase != GangPhase::placed) {
        continue;
      }
      coverage_.count(kCompared);
      require(std::ranges::count(process.endpoints, endpoint.name, &EndpointReport::name) == 1,
              nameOf(key), " has not heard of ", id);
      require((endpoint.state == EndpointState::running) == process.accepting, id, " is ",
              nameOf(endpoint.state), ", which is not so");
      if (endpoint.kind == EndpointKind::ssh && firstWithoutSsh(job, gang) == nullptr) {
        requirePeersKnown(job, process);
      }
    }
  }

  /// The log may not have its end yet.
  bool stillRuns(const Job& job, const Endpoint& endpoint) const {
    const Gang& gang = gangOf(job, endpoint.task);
    const AttemptKey key{gang.epoch,    job.id,         gang.task,
                         endpoint.role, endpoint.index, gang.attempt};
    return gang.phase == GangPhase::placed &&
           std::ranges::any_of(world_.nodes, [&key](const auto& entry) {
             return entry.second.processes().contains(key);
           });
  }

  void requirePeersKnown(const Job& job, const SimNode::Process& process) const {
    const AttemptKey& key = process.launch.key;
    const std::vector<Peer>& peers = process.launch.access->peers->peers;
    for (const auto& [id, other] : endpointsOf(job)) {
      if (other.kind == EndpointKind::ssh && other.port && stillRuns(job, other) &&
          (other.task == key.task || isService(specOf(job)))) {
        const Peer peer{podName(other.role, other.index), other.host, *other.port};
        require(std::ranges::count(peers, peer) == 1, nameOf(key), " cannot find ", peer.name);
      }
    }
  }

  std::map<AttemptKey, std::map<std::string, std::uint16_t>> opened_;
  std::map<JobId, JobKeys> keys_;
};

}  // namespace

std::unique_ptr<Check> checkEndpoints(const Check::Context& context) {
  return std::make_unique<Endpoints>(context);
}

}  // namespace rota::sim
