#include "core/apply.h"

#include "core/invariant.h"
#include "core/kubernetes.h"
#include "core/mounts.h"
#include "core/projection.h"
#include "core/wording.h"

namespace rota {

void apply(State& state, const Event& event, Departures& departures) {
  Cluster& cluster = state.cluster;
  if (event.position != cluster.position + 1) {
    throw Corruption(concat("the log is damaged: position ", cluster.position + 1,
                            " is missing, and ", event.position, " is in its place"));
  }
  try {
    invariant(event.clock >= cluster.clock, "its clock goes back");
    cluster.position = event.position;
    cluster.time = event.time;
    cluster.clock = event.clock;
    std::visit(Projection(state, event, departures), event.body);
  } catch (const Corruption& cause) {
    throw Corruption(concat("the ", event.type(), " event at position ", event.position,
                            " cannot be applied: ", cause.what()));
  }
}

void Projection::operator()(const std::monostate& /*unknown*/) {
  throw Corruption("it was written by a newer version of Rota");
}

void Projection::editNode(const std::string& name, const std::function<void(Node&)>& change) {
  state_.indexNode(state_.node(name), -1);
  Node& node = state_.cluster.nodes.at(name);
  change(node);
  state_.indexNode(node, 1);
}

void Projection::setNodeState(const std::string& name, NodeState state) {
  editNode(name, [&](Node& node) {
    node.state = state;
    node.sinceClock = event_.clock;
  });
}

void Projection::editTimeouts(const std::function<void()>& change) {
  state_.index.unreachable.clear();
  change();
  for (const auto& [name, node] : state_.cluster.nodes) {
    if (node.state == NodeState::unreachable) {
      state_.indexNode(node, 1);
    }
  }
}

void Projection::setKubernetesProblem(const std::string& problem) {
  editTimeouts([&] { state_.cluster.kubernetesProblem = problem; });
  for (const auto& [name, node] : state_.cluster.nodes) {
    if (node.info.kubernetes && (node.state == NodeState::unreachable ||
                                 (node.state == NodeState::ready && !problem.empty()))) {
      setNodeState(name, NodeState::unreachable);
    }
  }
}

void Projection::operator()(const KubernetesAway& away) {
  invariant(!away.problem.empty(), "it names no problem");
  setKubernetesProblem(away.problem);
}

void Projection::operator()(const NodeResized& resized) {
  editNode(resized.node, [&](Node& node) {
    if (!node.info.kubernetes) {
      throw Corruption("the node is not of Kubernetes");
    }
    node.info.capacity = resized.capacity;
    node.info.kubernetes->heldByOthers = resized.heldByOthers;
    node.info.kubernetes->pods = resized.pods;
  });
}

void Projection::operator()(const ControllerStarted& started) {
  Cluster& cluster = state_.cluster;
  cluster.home = started.home;
  cluster.epoch = started.epoch;
  editTimeouts([&] {
    cluster.nodeTimeout = started.nodeTimeout;
    cluster.kubernetesProblem.clear();
  });
  for (const auto& [name, node] : cluster.nodes) {
    if (node.state != NodeState::lost) {
      setNodeState(name, NodeState::unreachable);
    }
  }
}

void Projection::operator()(const QueueConfigured& configured) {
  state_.cluster.queues[configured.queue.name] = configured.queue;
  state_.index.queues[configured.queue.name];
}

void Projection::operator()(const NodeJoined& joined) {
  state_.cluster.nodes[joined.node].name = joined.node;
  editNode(joined.node, [&](Node& node) {
    node.info = joined.info;
    node.state = NodeState::ready;
    node.sinceClock = event_.clock;
  });
  if (joined.node == kUnbound && !state_.cluster.kubernetesProblem.empty()) {
    setKubernetesProblem("");
  }
}

void Projection::operator()(const NodeUnreachable& unreachable) {
  setNodeState(unreachable.node, NodeState::unreachable);
}

void Projection::operator()(const NodeLost& lost) { setNodeState(lost.node, NodeState::lost); }

void Projection::operator()(const ClusterConfigured& configured) {
  invariant(configured.scheduler.fairShareHalfLife > 0, "fair share has no half-life");
  state_.cluster.scheduler = configured.scheduler;
  state_.cluster.quarantine = configured.quarantine;
  state_.cluster.kubernetes = configured.kubernetes;
  state_.cluster.retention = configured.retention;
}

void Projection::operator()(const NodeModeSet& set) {
  editNode(set.node, [&](Node& node) {
    node.mode = set.mode;
    node.actor = set.by;
    node.note = set.note;
    node.suspicions.clear();
  });
}

void Projection::operator()(const NodeSuspected& suspected) {
  editNode(suspected.node, [&](Node& node) { node.suspicions.push_back(jobId()); });
}

void Projection::operator()(const AuthorityCreated& created) {
  invariant(state_.cluster.authoritySecret.empty() || state_.cluster.restoredAt.has_value(),
            "there is a CA already");
  state_.cluster.authoritySecret = created.secret;
}

void Projection::operator()(const CredentialIssued& issued) {
  invariant(state_.cluster.credentials.emplace(issued.credential.serial, issued.credential).second,
            "its serial was used before");
}

void Projection::operator()(const CredentialRevoked& revoked) {
  const auto found = state_.cluster.credentials.find(revoked.serial);
  invariant(found != state_.cluster.credentials.end(), "the credential was never issued");
  found->second.revoked = true;
}

void Projection::operator()(const SecretStored& stored) {
  const std::string reference = storeSecretReference(stored.owner, stored.name);
  state_.cluster.secrets[reference] = {reference, stored.owner, stored.name, event_.time};
}

void Projection::operator()(const SecretDeleted& deleted) {
  invariant(state_.cluster.secrets.erase(storeSecretReference(deleted.owner, deleted.name)) == 1,
            "the secret was never stored");
}

}  // namespace rota
