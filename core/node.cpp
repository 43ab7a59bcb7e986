#include "core/node.h"

#include <algorithm>

#include "core/wording.h"

namespace rota {

const std::string* labelOf(const Node& node, const std::string& label) {
  if (label == kNameLabel) {
    return &node.name;
  }
  const auto found = std::ranges::find(node.info.labels, label, &Variable::name);
  return found == node.info.labels.end() ? nullptr : &found->value;
}

std::string stateNameOf(const Node& node) {
  if (node.state != NodeState::ready || isOpen(node)) {
    return std::string(nameOf(node.state));
  }
  if (node.mode == NodeMode::enabled && (isCordoned(node) || isOccupied(node))) {
    return std::string(nameOf(NodeMode::draining));
  }
  return std::string(nameOf(node.mode == NodeMode::enabled ? NodeMode::quarantined : node.mode));
}

std::string whyClosed(const Node& node) {
  std::vector<std::string> causes;
  if (node.state != NodeState::ready) {
    causes.emplace_back(node.state == NodeState::lost ? "it did not answer within the node timeout"
                                                      : "it does not answer");
  }
  if (node.mode == NodeMode::quarantined) {
    causes.push_back(node.note);
  } else if (node.mode != NodeMode::enabled) {
    causes.push_back(concat(node.mode == NodeMode::draining ? "drained" : "disabled", " by ",
                            node.actor, node.note.empty() ? "" : ": ", node.note));
  }
  if (isCordoned(node)) {
    causes.emplace_back("cordoned in Kubernetes");
  }
  if (isOccupied(node)) {
    causes.push_back(concat("it runs ", counted(node.unknownPods, "pod"),
                            " that the restored log does not know"));
  }
  if (!node.info.healthProblem.empty()) {
    causes.push_back(node.info.healthProblem);
  }
  return joined(causes, "; ");
}

}  // namespace rota
