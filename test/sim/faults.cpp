#include "test/sim/action.h"

namespace rota::sim {
namespace {

class Faults {
 public:
  Faults(World& world, Random& random) : world_(world), random_(random) {}

  bool crashBeforeSync() {
    const std::size_t unsynced = world_.log.unsyncedBatches();
    return unsynced > 0 && crash(random_.below(unsynced));
  }

  /// The engine never hears of the sync, so nothing that waited for it happens.
  bool crashAfterSync() { return crash(world_.log.unsyncedBatches()); }

  bool powerCut() {
    if (!crash(random_.below(world_.log.unsyncedBatches() + 1))) {
      return false;
    }
    SimNode& node = drawNode(world_, random_);
    node.reboot(random_.oneIn(2));
    world_.heal(node);
    return true;
  }

  bool reboot() {
    SimNode& node = drawNode(world_, random_);
    std::optional<NodeInfo> hardware;
    if (random_.oneIn(3)) {
      hardware = drawMachine(node.info().name, random_);
    }
    node.reboot(random_.oneIn(2), hardware);
    return true;
  }

  bool cutLink() {
    SimNode& node = drawNode(world_, random_);
    if (node.isCut()) {
      return false;
    }
    world_.cut(node);
    return true;
  }

  bool partition() {
    for (auto& [name, node] : world_.nodes) {
      if (random_.oneIn(2)) {
        world_.cut(node);
      }
    }
    return true;
  }

  bool loseNode() {
    if (!drawNode(world_, random_).isCut()) {
      return false;
    }
    world_.advance(world_.options.nodeTimeout);
    return true;
  }

  bool killAgent() {
    SimNode& node = drawNode(world_, random_);
    if (node.isCut() || node.isOfKubernetes()) {
      return false;
    }
    node.killAgent();
    if (random_.oneIn(2)) {
      node.heal();
    }
    return true;
  }

  bool afflict(void (SimNode::*set)(bool)) {
    (drawNode(world_, random_).*set)(true);
    return true;
  }

  bool killSupervisor() {
    SimNode& node = drawNode(world_, random_);
    if (node.processes().empty()) {
      return false;
    }
    node.killSupervisor(random_.pick(node.processes()).first);
    return true;
  }

  bool deletePod() {
    SimNode& node = drawNode(world_, random_);
    if (!node.isOfKubernetes() || node.processes().empty()) {
      return false;
    }
    node.disrupt(random_.pick(node.processes()).first);
    return true;
  }

  bool changeKubernetesNode() {
    SimNode& node = drawNode(world_, random_);
    if (!node.isOfKubernetes() || node.isUnbound()) {
      return false;
    }
    if (random_.oneIn(3)) {
      node.setCordoned(random_.oneIn(3));
    } else {
      node.setHeldByOthers(random_.below(3) * kWhole);
    }
    return true;
  }

  bool reorderReports() {
    SimNode& node = drawNode(world_, random_);
    if (node.deliverableReports() < 2) {
      return false;
    }
    node.deliverReport(random_.between(1, node.deliverableReports() - 1));
    return true;
  }

  bool spoilReport(bool (SimNode::*spoil)(std::size_t)) {
    SimNode& node = drawNode(world_, random_);
    return node.deliverableReports() > 0 && (node.*spoil)(random_.below(node.deliverableReports()));
  }

  bool stepWall(int direction) {
    world_.clock.stepWall(direction * kSecond * random_.between(1, 7200));
    return true;
  }

  bool stall() {
    world_.advance(random_.between(10, 100) * kSecond);
    return true;
  }

  bool fillDisk() { return !std::exchange(world_.log.full, true); }
  bool dropSnapshots() { return !std::exchange(world_.log.dropsSnapshots, true); }

  /// One fault ends.
  bool mend() {
    if (!world_.isUp()) {
      world_.start();
      return true;
    }
    SimNode& node = drawNode(world_, random_);
    if (node.isCut() && random_.oneIn(3)) {
      world_.heal(node);
      return true;
    }
    if ((node.isSick() || node.isSlow()) && random_.oneIn(3)) {
      node.setSick(false);
      node.setSlow(false);
      return true;
    }
    return random_.oneIn(4) && (std::exchange(world_.log.full, false) ||
                                std::exchange(world_.log.dropsSnapshots, false));
  }

 private:
  bool crash(std::size_t keptBatches) {
    if (!world_.isUp()) {
      return false;
    }
    world_.crash(keptBatches);
    return true;
  }

  World& world_;
  Random& random_;
};

}  // namespace

Actions faultActions(World& world, Random& random) {
  const auto faults = std::make_shared<Faults>(world, random);
  const auto act = [faults](auto deed, auto... arguments) {
    return [=] { return std::invoke(deed, faults, arguments...); };
  };
  return {{"crash before sync", 4, act(&Faults::crashBeforeSync)},
          {"crash after sync", 2, act(&Faults::crashAfterSync)},
          {"power cut", 1, act(&Faults::powerCut)},
          {"reboot", 1, act(&Faults::reboot)},
          {"link cut", 3, act(&Faults::cutLink)},
          {"partition", 1, act(&Faults::partition)},
          {"node stays away", 4, act(&Faults::loseNode)},
          {"agent killed", 2, act(&Faults::killAgent)},
          {"node falls sick", 1, act(&Faults::afflict, &SimNode::setSick)},
          {"node slows down", 1, act(&Faults::afflict, &SimNode::setSlow)},
          {"supervisor killed", 3, act(&Faults::killSupervisor)},
          {"pod deleted", 8, act(&Faults::deletePod)},
          {"Kubernetes node changes", 12, act(&Faults::changeKubernetesNode)},
          {"report overtakes", 40, act(&Faults::reorderReports)},
          {"report repeated", 15, act(&Faults::spoilReport, &SimNode::repeatReport)},
          {"report lost", 10, act(&Faults::spoilReport, &SimNode::loseReport)},
          {"wall clock forward", 1, act(&Faults::stepWall, 1)},
          {"wall clock back", 1, act(&Faults::stepWall, -1)},
          {"stall", 2, act(&Faults::stall)},
          {"disk full", 1, act(&Faults::fillDisk)},
          {"snapshots dropped", 1, act(&Faults::dropSnapshots)},
          {kMend, 40, act(&Faults::mend)}};
}

void repair(World& world) {
  world.log.full = false;
  if (!world.isUp()) {
    world.start();
  }
  for (auto& [name, node] : world.nodes) {
    node.setSick(false);
    node.setSlow(false);
    if (node.isOfKubernetes()) {
      node.setCordoned(false);
    }
    if (node.isCut()) {
      world.heal(node);
    }
  }
}

}  // namespace rota::sim
