#include "core/apply.h"

#include "core/invariant.h"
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

void Projection::setNodeState(const std::string& name, NodeState state) {
  const auto found = state_.cluster.nodes.find(name);
  invariant(found != state_.cluster.nodes.end(), "the node never joined");
  Node& node = found->second;
  state_.index.unreachable.erase({node.sinceClock, name});
  node.state = state;
  node.sinceClock = event_.clock;
  if (state == NodeState::unreachable) {
    state_.index.unreachable.emplace(node.sinceClock, name);
  }
  if (state != NodeState::ready) {
    state_.index.capacity.close(name);
  }
}

void Projection::operator()(const ControllerStarted& started) {
  Cluster& cluster = state_.cluster;
  cluster.home = started.home;
  cluster.epoch = started.epoch;
  cluster.nodeTimeout = started.nodeTimeout;
  for (const auto& [name, node] : cluster.nodes) {
    if (node.state != NodeState::lost) {
      setNodeState(name, NodeState::unreachable);
    }
  }
}

void Projection::operator()(const QueueConfigured& configured) {
  state_.cluster.queues[configured.queue.name] = configured.queue;
}

void Projection::operator()(const NodeJoined& joined) {
  Node& node = state_.cluster.nodes[joined.node];
  state_.index.capacity.open(joined.node, node.info.capacity, joined.info.capacity);
  node.name = joined.node;
  node.info = joined.info;
  setNodeState(joined.node, NodeState::ready);
}

void Projection::operator()(const NodeUnreachable& unreachable) {
  setNodeState(unreachable.node, NodeState::unreachable);
}

void Projection::operator()(const NodeLost& lost) { setNodeState(lost.node, NodeState::lost); }

}  // namespace rota
