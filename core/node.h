#pragma once

// Questions about node records.

#include "core/schema/records.h"

namespace rota {

/// The label that every node has. Its value is the node's name.
inline constexpr std::string_view kNameLabel = "node";

/// The node of attempts that another scheduler has yet to bind. It offers nothing, is listed
/// nowhere, and stands for the API server: it is ready while that answers.
inline const std::string kUnbound = "*";

inline bool isCordoned(const Node& node) {
  return node.info.kubernetes && node.info.kubernetes->cordoned;
}

/// What its unknown pods hold is not known. Kubernetes counts them among others' pods.
inline bool isOccupied(const Node& node) { return node.unknownPods > 0 && !node.info.kubernetes; }

/// It takes new work, or will once it can be reached again.
inline bool isInService(const Node& node) {
  return node.state != NodeState::lost && node.mode == NodeMode::enabled &&
         node.info.healthProblem.empty() && !isCordoned(node) && !isOccupied(node) &&
         node.name != kUnbound;
}

inline bool isOpen(const Node& node) { return node.state == NodeState::ready && isInService(node); }

/// Null if the node has no such label.
const std::string* labelOf(const Node& node, const std::string& label);

/// The one word that users see.
std::string stateNameOf(const Node& node);

/// Why it takes no new work: "drained by ann: new fans". Empty if it does.
std::string whyClosed(const Node& node);

}  // namespace rota
