#include "test/sim/action.h"

namespace rota::sim {
namespace {

bool syncSome(World& world, Random& random) {
  const std::size_t waiting = world.log.unsyncedBatches();
  if (waiting > 0) {
    world.sync(random.between(1, waiting));
  }
  return waiting > 0;
}

bool deliverCalls(World& world, Random& random) {
  SimNode& node = drawNode(world, random);
  if (!node.hasCalls()) {
    return false;
  }
  do {
    node.deliverCall();
  } while (node.hasCalls() && !random.oneIn(3));
  return true;
}

bool deliverOldestReport(World& world, Random& random) {
  SimNode& node = drawNode(world, random);
  if (node.deliverableReports() == 0) {
    return false;
  }
  node.deliverReport(0);
  return true;
}

Exit drawExit(Random& random) {
  if (!random.oneIn(3)) {
    return {.code = 0};
  }
  return random.among<Exit>({{.code = 1},
                             {.code = 137},
                             {.code = 1, .dataLost = true},
                             {.cause = ExitCause::signaled, .code = 137, .signal = "KILL"},
                             {.cause = ExitCause::outOfMemory, .code = 137}});
}

bool endProcess(World& world, Random& random) {
  SimNode& node = drawNode(world, random);
  if (node.processes().empty()) {
    return false;
  }
  const auto& [key, process] = random.pick(node.processes());
  if (process.ending) {
    return node.heedSignal(key);
  }
  if (!process.startedAt) {
    return false;
  }
  node.end(key, drawExit(random));
  return true;
}

bool changeOutput(World& world, Random& random) {
  SimNode& node = drawNode(world, random);
  if (node.processes().empty()) {
    return false;
  }
  const AttemptKey& key = random.pick(node.processes()).first;
  return node.setSilent(key, !random.oneIn(3));
}

bool changeEndpoints(World& world, Random& random) {
  SimNode& node = drawNode(world, random);
  return !node.processes().empty() &&
         node.setAccepting(random.pick(node.processes()).first, !random.oneIn(4));
}

/// An idle node takes any pod, as a new one of an autoscaler would, so that none waits for ever.
bool bindPod(World& world, Random& random) {
  SimNode& node = drawNode(world, random);
  if (!node.isOfKubernetes() || node.isUnbound() || node.isCut()) {
    return false;
  }
  SimNode& pending = world.nodes.at(kUnbound);
  if (pending.processes().empty()) {
    return false;
  }
  const auto& [key, process] = random.pick(pending.processes());
  if (process.ending || !(node.processes().empty() || node.hasRoomFor(process.launch))) {
    return false;
  }
  pending.bind(key, node);
  return true;
}

bool passTime(World& world, Random& random) {
  const auto due = world.untilDeadline();
  world.advance(due && random.oneIn(4) ? *due : random.below(2 * kSecond));
  return true;
}

}  // namespace

Actions progressActions(World& world, Random& random) {
  const auto act = [&](auto deed) { return [&, deed] { return deed(world, random); }; };
  return {{"sync", 50, act(syncSome)},
          {"calls arrive", 120, act(deliverCalls)},
          {"report arrives", 160, act(deliverOldestReport)},
          {"process ends", 40, act(endProcess)},
          {"output stops or resumes", 40, act(changeOutput)},
          {"endpoints close or open", 30, act(changeEndpoints)},
          {"another scheduler binds a pod", 60, act(bindPod)},
          {"time passes", 15, act(passTime)},
          {"alarm rings", 60, [&world] { return world.wakeIfDue(); }}};
}

}  // namespace rota::sim
