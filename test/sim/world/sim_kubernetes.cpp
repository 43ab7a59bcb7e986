// What only a SimNode of Kubernetes does.

#include "core/spec.h"
#include "test/sim/world/sim_node.h"

namespace rota::sim {

bool SimNode::hasRoomFor(const Launch& launch) const {
  Resources free = info_.capacity;
  for (const auto& [key, process] : processes_) {
    add(free, process.launch.booking.resources, -1);
  }
  return holds(free, launch.booking.resources);
}

void SimNode::bind(const AttemptKey& key, SimNode& node) {
  auto moved = processes_.extract(key);
  const AttemptKey& pod = boundTo_.emplace(moved.key(), &node).first->first;
  report({.kind = Report::Kind::bound, .bound = {{pod, node.info_.name}}});
  node.markers_.insert(pod);
  node.run(node.processes_.insert(std::move(moved)).position->second);
}

void SimNode::disrupt(const AttemptKey& key, ExitCause cause) { signal(processes_.at(key), cause); }

void SimNode::setHeldByOthers(std::int64_t cpu) {
  info_.capacity.cpu += std::exchange(info_.kubernetes->heldByOthers.cpu, cpu) - cpu;
  reportNode();
}

void SimNode::setCordoned(bool cordoned) {
  info_.kubernetes->cordoned = cordoned;
  reportNode();
}

PodWait SimNode::wait() const {
  return isUnbound() ? PodWait{"Unschedulable", "no node is free"}
                     : PodWait{"ImagePullBackOff", "no such image"};
}

void SimNode::reportWait(const Process& process) {
  if (isOfKubernetes()) {
    report({Report::Kind::waits, {process.launch.key}});
  }
}

}  // namespace rota::sim
