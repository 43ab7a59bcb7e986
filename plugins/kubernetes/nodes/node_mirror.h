#pragma once

#include <map>
#include <set>

#include "plugins/kubernetes/nodes/node_facts.h"

namespace rota::kube {

/// The cluster's nodes, and what is taken of each beyond Rota's bookings.
class NodeMirror {
 public:
  // Between these two, whatever still exists is given again.
  void beginNodes();
  void endNodes();
  void beginPods() { ++podListing_; }
  void endPods();

  void nodeChanged(JsonView node);
  void nodeDeleted(JsonView node);

  /// `booked` is absent unless the pod is a live attempt's.
  void podChanged(JsonView pod, const std::optional<Resources>& booked);
  void podDeleted(JsonView pod) { dropPod(pod["metadata"]["uid"].text()); }

  /// Null if there is no such node.
  const NodeFacts* find(const std::string& node) const;
  Load loadOn(const std::string& node) const;

  /// The nodes that have come, changed or gone since the last call.
  std::set<std::string> takeChanged();

  /// Leaves those of which only the load has changed.
  std::set<std::string> takeChangedFacts() { return std::exchange(changed_, {}); }
  bool hasChanged() const { return !changed_.empty() || !changedLoads_.empty(); }
  void markAllChanged();

 private:
  struct Tenant {
    std::string node;
    Load load;
    std::uint32_t listing;
  };

  void count(const Tenant& tenant, int sign);
  void dropPod(const std::string& uid);

  std::map<std::string, NodeFacts> nodes_;
  std::set<std::string> unlistedNodes_;
  std::map<std::string, Tenant> tenants_;  // By uid.
  std::map<std::string, Load> loads_;      // By node.
  std::uint32_t podListing_ = 0;
  std::set<std::string> changed_;
  std::set<std::string> changedLoads_;
};

}  // namespace rota::kube
