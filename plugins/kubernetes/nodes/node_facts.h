#pragma once

// What Rota needs of Kubernetes' nodes, and of the pods on them. Pure. Amounts have a GPU among
// `custom`, under its own name, until nodeInfoOf() is told which name that is.

#include "core/schema/launch.h"
#include "plugins/kubernetes/json_view.h"

namespace rota::kube {

struct NodeFacts {
  bool ready = false;
  bool cordoned = false;
  bool strictGroups = false;
  Resources allocatable{};
  std::int64_t pods = 0;
  std::vector<Variable> labels{};
  std::vector<Taint> taints{};
  bool operator==(const NodeFacts&) const = default;
};

/// What is taken of a node, and not booked by Rota.
struct Load {
  Resources amounts{};
  std::int64_t pods = 0;
  bool operator==(const Load&) const = default;
};

/// Times `scale`. 0 if it is no quantity.
std::int64_t amountIn(JsonView quantity, std::int64_t scale = 1);

NodeFacts readNodeFacts(JsonView node);

/// As Kubernetes' scheduler counts them: with init containers, sidecars and overhead.
Resources requestsOfPod(JsonView pod);

bool isSelected(const NodeFacts& node, const KubernetesConfig& config);

NodeInfo nodeInfoOf(const std::string& name, const NodeFacts& node, const Load& load,
                    const KubernetesConfig& config);

}  // namespace rota::kube
