#include "plugins/kubernetes/nodes/node_mirror.h"

#include "core/resources.h"
#include "plugins/kubernetes/pods/pod_view.h"

namespace rota::kube {

void NodeMirror::beginNodes() {
  for (const auto& [name, facts] : nodes_) {
    unlistedNodes_.insert(name);
  }
}

void NodeMirror::endNodes() {
  for (const std::string& name : std::exchange(unlistedNodes_, {})) {
    nodes_.erase(name);
    changed_.insert(name);
  }
}

void NodeMirror::endPods() {
  std::erase_if(tenants_, [this](const auto& entry) {
    const bool gone = entry.second.listing != podListing_;
    if (gone) {
      count(entry.second, -1);
    }
    return gone;
  });
}

void NodeMirror::nodeChanged(JsonView node) {
  const std::string& name = node["metadata"]["name"].text();
  unlistedNodes_.erase(name);
  NodeFacts facts = readNodeFacts(node);
  if (NodeFacts& known = nodes_[name]; known != facts) {
    known = std::move(facts);
    changed_.insert(name);
  }
}

void NodeMirror::nodeDeleted(JsonView node) {
  const std::string& name = node["metadata"]["name"].text();
  nodes_.erase(name);
  changed_.insert(name);
}

void NodeMirror::podChanged(JsonView pod, const std::optional<Resources>& booked) {
  const std::string& uid = pod["metadata"]["uid"].text();
  Tenant tenant{pod["spec"]["nodeName"].text(), {}, podListing_};
  if (!tenant.node.empty() && !isOver(pod)) {
    // A webhook or a template may have added to what Rota asked for.
    tenant.load = {atLeastZero(sumOf(requestsOfPod(pod), booked.value_or(Resources()), -1)),
                   booked ? 0 : 1};
  }
  const auto known = tenants_.find(uid);
  if (known != tenants_.end() && known->second.load == tenant.load) {
    known->second.listing = podListing_;
    return;
  }
  dropPod(uid);
  if (tenant.load != Load()) {
    count(tenant, 1);
    tenants_.emplace(uid, std::move(tenant));
  }
}

void NodeMirror::dropPod(const std::string& uid) {
  if (const auto dropped = tenants_.extract(uid)) {
    count(dropped.mapped(), -1);
  }
}

void NodeMirror::count(const Tenant& tenant, int sign) {
  Load& load = loads_[tenant.node];
  add(load.amounts, tenant.load.amounts, sign);
  load.pods += tenant.load.pods * sign;
  if (load == Load()) {
    loads_.erase(tenant.node);
  }
  changedLoads_.insert(tenant.node);
}

const NodeFacts* NodeMirror::find(const std::string& node) const {
  const auto found = nodes_.find(node);
  return found == nodes_.end() ? nullptr : &found->second;
}

Load NodeMirror::loadOn(const std::string& node) const {
  const auto found = loads_.find(node);
  return found == loads_.end() ? Load() : found->second;
}

std::set<std::string> NodeMirror::takeChanged() {
  changed_.merge(std::exchange(changedLoads_, {}));
  return takeChangedFacts();
}

void NodeMirror::markAllChanged() {
  for (const auto& [name, facts] : nodes_) {
    changed_.insert(name);
  }
}

}  // namespace rota::kube
