#include "test/sim/world/narrator.h"

#include "core/wording.h"
#include "test/sim/world/sim_node.h"

namespace rota::sim {
namespace {

std::string taskSuffix(TaskId task) { return task == 0 ? "" : concat("[", task, "]"); }

std::string codeOf(std::optional<std::int32_t> code) { return code ? concat(" code=", *code) : ""; }

std::string placesOf(const std::vector<Placement>& pods) {
  std::string text;
  for (const auto& [role, index, booking] : pods) {
    text += concat(" ", podName(role, index), "@", booking.node);
    for (const std::uint32_t gpu : booking.gpus) {
      text += concat(":gpu", gpu);
    }
    for (const BookedPort& port : booking.ports) {
      text += concat(":", port.name, "=", port.number);
    }
  }
  return text;
}

std::string textOf(const PodAccess& access) {
  std::string text;
  for (const EndpointSpec& endpoint : access.endpoints) {
    text += " " + endpoint.name;
  }
  for (const Peer& peer : access.peers->peers) {
    text += concat(" ", peer.name, "=", peer.host, ":", peer.port);
  }
  return text;
}

std::string mountsOf(const Launch& launch) {
  std::string text;
  for (const PodMount& mount : launch.mounts) {
    text += concat(" ", mount.path, "=", mount.hostPath, mount.store,
                   mount.subPath.empty() ? "" : "/", mount.subPath);
  }
  return text;
}

std::string groupOf(const Launch& launch) {
  if (!launch.container || !launch.container->group) {
    return "";
  }
  const PodGroup& group = *launch.container->group;
  return group.late ? " after its group"
                    : concat(" in a group of ", group.minMember, " with ",
                             formatResources(group.minResources));
}

/// What follows an event's type and job.
struct Details {
  template <typename Body>
  static std::string pod(const Body& body) {
    return concat(taskSuffix(body.task), "/", podName(body.role, body.index), "#", body.attempt);
  }

  std::string operator()(const NodeJoined& body) const { return " " + body.node; }
  std::string operator()(const NodeUnreachable& body) const { return " " + body.node; }
  std::string operator()(const NodeLost& body) const { return " " + body.node; }
  std::string operator()(const DependencyFinished& body) const {
    return concat(" dependency=", body.dependency);
  }
  std::string operator()(const PriorityChanged& body) const {
    return concat(" priority=", body.priority);
  }
  std::string operator()(const JobPausing& body) const { return body.restored ? " restored" : ""; }
  std::string operator()(const UnknownPodFound& body) const {
    return concat(" ", nameOf(body.pod), "@", body.node);
  }
  std::string operator()(const UnknownPodEnded& body) const { return " " + nameOf(body.pod); }
  std::string operator()(const JobsPruned& body) const { return " " + joined(body.jobs, " "); }
  std::string operator()(const EventsPruned& body) const { return concat(" ", body.through); }
  std::string operator()(const JobKilling& body) const { return concat(" ", nameOf(body.reason)); }
  std::string operator()(const JobEnded& body) const {
    return concat(" ", nameOf(body.state), " ", nameOf(body.reason), codeOf(body.exitCode));
  }
  std::string operator()(const GangPlaced& body) const {
    return concat(taskSuffix(body.task), "#", body.attempt, placesOf(body.pods));
  }
  std::string operator()(const RoomReserved& body) const {
    return concat(" ", nameOf(body.kind), body.overdue ? " overdue" : "", placesOf(body.pods),
                  body.readyClock ? " by=" + formatDuration(*body.readyClock) : "");
  }
  std::string operator()(const QueueConfigured& body) const {
    return concat(" ", body.queue.name, body.queue.closed ? " closed" : "");
  }
  std::string operator()(const NodeModeSet& body) const {
    return concat(" ", body.node, " ", nameOf(body.mode));
  }
  std::string operator()(const NodeSuspected& body) const { return " " + body.node; }
  std::string operator()(const JobApproved& body) const {
    return body.by.empty() ? "" : " by=" + body.by;
  }
  std::string operator()(const GangStalled& body) const {
    return taskSuffix(body.task) + (body.stalled ? "" : " no more");
  }
  std::string operator()(const AttemptStarted& body) const { return pod(body); }
  std::string operator()(const AttemptBound& body) const { return pod(body) + "@" + body.node; }
  std::string operator()(const AttemptWaiting& body) const {
    return pod(body) + " " + body.wait.reason;
  }
  std::string operator()(const NodeResized& body) const {
    return concat(" ", body.node, " ", formatResources(body.capacity));
  }
  std::string operator()(const AttemptEnded& body) const {
    return concat(pod(body), " ", nameOf(body.state), " ", nameOf(body.reason),
                  codeOf(body.exit->code));
  }
  std::string operator()(const GangStopping& body) const {
    return concat(taskSuffix(body.task), " ", nameOf(body.reason));
  }
  std::string operator()(const GangRequeued& body) const {
    return concat(taskSuffix(body.task), " ", nameOf(body.reason),
                  body.charged ? " charged" : " free",
                  body.backoff > 0 ? " backoff=" + formatDuration(body.backoff) : "");
  }
  std::string operator()(const BackoffEnded& body) const { return taskSuffix(body.task); }
  std::string operator()(const GangEnded& body) const {
    return concat(taskSuffix(body.task), " ", nameOf(body.outcome));
  }
  std::string operator()(const JobScaled& body) const {
    return concat(" ", body.role, "=", body.replicas);
  }
  std::string operator()(const EndpointAdded& body) const { return " " + body.endpoint.name; }
  std::string operator()(const EndpointChanged& body) const {
    const Endpoint& endpoint = *body.endpoint;
    return concat(" ", endpoint.id, " ", nameOf(endpoint.state),
                  endpoint.port ? concat(" ", endpoint.host, ":", *endpoint.port) : "",
                  endpoint.message.empty() ? "" : ": " + endpoint.message);
  }
  std::string operator()(const BookingsWanted& body) const { return concat(" count=", body.count); }
  std::string operator()(const WorkerBooked& body) const {
    return concat(taskSuffix(body.task), " for ", nameOf(body.booking));
  }
  std::string operator()(const WorkerReleased& body) const { return taskSuffix(body.task); }
  std::string operator()(const WorkerReady& body) const { return taskSuffix(body.task); }
  std::string operator()(const PoolPrestarted& body) const {
    return " " + (body.nodes.empty() ? "nowhere" : joined(body.nodes, " "));
  }
  template <typename Other>
  std::string operator()(const Other& /*body*/) const {
    return "";
  }
};

}  // namespace

std::string nameOf(const AttemptKey& key) { return concat(key.job, Details::pod(key)); }

void Narrator::replied(const Reply& reply) {
  for (const auto& [id, refusal] : reply.results) {
    if (!refusal) {
      say(id == 0 ? "ok" : concat("ok: job ", id));
      continue;
    }
    say(concat("refused (", nameOf(refusal->kind), "): ", refusal->message));
    if (!refusal->hint.empty()) {
      say("  " + refusal->hint);
    }
  }
}

void Narrator::stored(const Event& event) {
  say(concat(event.position, " ", event.type(), event.job ? concat(" ", *event.job) : "",
             std::visit(Details(), event.body)));
}

void Narrator::called(const SimNode& node, const Call& call) {
  const std::string to = concat(node.info().name, node.isCut() ? " (cut off)" : "", " <- ");
  switch (call.kind) {
    case Call::Kind::start:
      say(concat(to, "start ", nameOf(call.key), mountsOf(call.launch), groupOf(call.launch)));
      break;
    case Call::Kind::stop:
      say(concat(to, "stop ", nameOf(call.key), " ", nameOf(call.reason)));
      break;
    case Call::Kind::forget:
      if (detail_ == Detail::full) {
        say(concat(to, "forget ", nameOf(call.key)));
      }
      break;
    case Call::Kind::recover:
      say(to + "recover");
      break;
    case Call::Kind::serve:
      say(concat(to, "serve ", nameOf(call.key), textOf(call.access)));
      break;
    case Call::Kind::survey:
      say(concat(to, "survey ", joined(call.hostPaths, " ")));
      break;
  }
}

void Narrator::crashed(Position lostEvents) {
  say(lostEvents == 0 ? "crashed" : concat("crashed, and lost ", counted(lostEvents, "event")));
}

}  // namespace rota::sim
