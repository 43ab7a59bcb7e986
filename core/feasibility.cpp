#include "core/feasibility.h"

#include <algorithm>

#include "core/job.h"
#include "core/kubernetes.h"
#include "core/node.h"
#include "core/scheduler/vacancy.h"
#include "core/shortage.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr std::size_t kMostNodesListed = 5;

using Nodes = std::vector<const Node*>;

bool booksPorts(const JobSpec& spec) {
  return std::ranges::any_of(spec.roles, [](const Role& role) { return !role.ports.empty(); });
}

/// An agent of the first release reports no feature and no port, whatever its machine has.
bool isTooOldFor(const Ask& ask, const Node& node) {
  return !node.info.kubernetes && node.info.features.empty() && node.info.ports.count == 0 &&
         !hasImage(ask.spec) && (!ask.needs.empty() || booksPorts(ask.spec));
}

std::string whyNoneMayBeUsed(const Ask& ask, const Nodes& nodes, std::string& hint) {
  const auto none = [&nodes](auto test) {
    return std::ranges::none_of(nodes, [&](const Node* node) { return test(*node); });
  };
  for (const Variable& label : ask.spec.nodeSelector) {
    if (none([&](const Node& node) {
          const std::string* value = labelOf(node, label.name);
          return value != nullptr && *value == label.value;
        })) {
      return concat("no node has the label ", label.name, "=", label.value);
    }
  }
  const std::string& within = ask.spec.within;
  if (!within.empty() && none([&](const Node& node) { return labelOf(node, within) != nullptr; })) {
    return concat("it must stay within one ", within, ", and no node has that label");
  }
  for (const std::string& need : ask.needs) {
    if (none([&](const Node& node) { return firstUnmet({need}, node.info) == nullptr; })) {
      hint = hintFor(need);
      return "no node can " + deedFor(need);
    }
  }
  const bool inImage = hasImage(ask.spec);
  if (!inImage && none([](const Node& node) { return !node.info.kubernetes; })) {
    hint = "Name one with --image.";
    return "it has no image, and every node is of Kubernetes";
  }
  if (inImage && none([&](const Node& node) {
        return node.info.kubernetes && firstUntolerated(node.info, ask.tolerations) == nullptr;
      })) {
    hint = "`kubernetes.tolerations`, of the job or its queue, lets it onto such nodes.";
    return "every Kubernetes node has a taint that it does not tolerate";
  }
  if (!inImage && none([&](const Node& node) {
        return !node.info.kubernetes &&
               (node.info.onlyFor.empty() || node.info.onlyFor == ask.owner);
      })) {
    return concat("no node runs jobs of ", ask.owner,
                  ": each runs without root, for another account");
  }
  return concat("every node is excluded, lacks one of its labels, ",
                ask.needs.empty() ? "" : "cannot provide what it needs, ",
                inImage ? "or has a taint" : "or runs only another account's jobs");
}

/// With what pods of others hold, which they will give back.
Resources wholeSizeOf(const Node& node) {
  return node.info.kubernetes ? sumOf(node.info.capacity, node.info.kubernetes->heldByOthers, 1)
                              : node.info.capacity;
}

/// What the node has for a pod of this role: its GPUs of another type do not count.
Resources sizeFor(const Ask& ask, const Role& role, const Node& node) {
  Resources size = wholeSizeOf(node);
  size.gpu = kWhole * std::ranges::count_if(node.info.gpus, [&](const Gpu& gpu) {
               return isGpuOfType(gpu.type, ask.gpuTypeOf(role));
             });
  return size;
}

bool explainPod(const Cluster& cluster, const Ask& ask, const Role& role, const Nodes& nodes,
                Explanation& why) {
  const Resources& need = resourcesOf(role);
  Resources most;
  for (const Node* node : nodes) {
    if (holds(sizeFor(ask, role, *node), need)) {
      return false;
    }
    raiseTo(most, sizeFor(ask, role, *node));
  }
  const std::string forRole = ask.spec.roles.size() > 1 ? concat(" for a ", role.name, " pod") : "";
  const auto kind = shortage(cluster, ask.spec, most, need);
  if (!kind) {
    why.message = concat("no one node has all of ", formatResources(need), forRole);
    return true;
  }
  const std::string_view type = kind->name == "gpu" ? ask.gpuTypeOf(role) : "";
  why.message = concat(
      kind->lackOf(need), type.empty() ? "" : " of type ", type, " on one node", forRole,
      kind->of(most) > 0 ? ", the largest has " + kind->amountIn(most) : ", no node has any");
  if (!type.empty() && !ask.gpuType.empty()) {
    why.details.push_back(concat("queue ", ask.spec.queue, " sets the GPU type"));
  }
  if (kind->of(most) > 0) {
    why.hint = concat("Try ", kind->flag, kind->amountIn(most), ".");
  }
  return true;
}

void explainGang(const Cluster& cluster, const Ask& ask, const Nodes& nodes, Explanation& why) {
  const JobSpec& spec = ask.spec;
  std::map<std::string_view, Resources> domains;
  for (const Node* node : nodes) {
    add(domains[spec.within.empty() ? spec.within : *labelOf(*node, spec.within)],
        wholeSizeOf(*node), 1);
  }
  Resources most;
  for (const auto& [value, total] : domains) {
    raiseTo(most, total);
  }
  const Resources need = gangResources(spec);
  const std::string pods = "its " + counted(podCount(spec), "pod");
  const std::string within = spec.within.empty() ? "" : " within one " + spec.within;
  if (const auto kind = shortage(cluster, ask.spec, most, need)) {
    why.message = concat(kind->lackOf(need), " for ", pods, within,
                         within.empty() ? ", all nodes together have " : ", the largest has ",
                         kind->amountIn(most));
  } else {
    why.message =
        concat("even idle nodes cannot hold ", pods, within, " at once, with ",
               formatResources(need), " in all", booksPorts(spec) ? ", and its ports" : "");
  }
  why.hint = "Ask for fewer pods or smaller ones, or use an array if they need not run at once.";
}

Explanation explainHeldByOthers(const State& state, const Ask& ask, const Nodes& nodes) {
  Resources most;
  Resources total;
  for (const Node* node : nodes) {
    raiseTo(most, node->info.capacity);
    add(total, node->info.capacity, 1);
  }
  Resources need = gangResources(ask.spec);
  auto kind = shortage(state.cluster, ask.spec, total, need);
  for (auto role = ask.spec.roles.begin(); !kind && role != ask.spec.roles.end(); ++role) {
    need = resourcesOf(*role);
    kind = shortage(state.cluster, ask.spec, most, need);
  }
  return {.reason = "Resources",
          .message = concat(kind ? kind->lackOf(need) + ", and " : "",
                            "pods that are not Rota's hold the room for it"),
          .hint = "`kubectl describe nodes` lists them."};
}

void listClosedNodes(const State& state, const Ask& ask, Explanation& why) {
  std::size_t closed = 0;
  for (const auto& [name, node] : state.cluster.nodes) {
    if (!isOpen(node) && mayUse(ask, node) && ++closed <= kMostNodesListed) {
      why.details.push_back(
          concat("node ", name, " is ", stateNameOf(node), ": ", whyClosed(node)));
    }
  }
  if (closed > kMostNodesListed) {
    why.details.push_back(concat("and ", counted(closed - kMostNodesListed, "more node")));
  }
}

}  // namespace

void listUnfitNodes(const State& state, const Ask& ask, Explanation& why) {
  if (ask.needs.empty() && !booksPorts(ask.spec) && !hasImage(ask.spec)) {
    return;
  }
  std::map<std::string, std::vector<std::string>> nodesByObstacle;
  for (const auto& [name, node] : state.cluster.nodes) {
    if (name == kUnbound || (node.info.kubernetes && !hasImage(ask.spec))) {
      continue;
    }
    if (isTooOldFor(ask, node)) {
      nodesByObstacle["cannot run it without a newer rota-agent"].push_back(name);
    } else if (const std::string* need = firstUnmet(ask.needs, node.info)) {
      nodesByObstacle["cannot " + deedFor(*need)].push_back(name);
    } else if (const Taint* taint = firstUntolerated(node.info, ask.tolerations)) {
      nodesByObstacle[concat("cannot be used for the taint ", taint->key,
                             taint->value.empty() ? "" : "=", taint->value)]
          .push_back(name);
    }
  }
  for (const auto& [obstacle, nodes] : nodesByObstacle) {
    why.details.push_back(
        concat(nodes.size() > kMostNodesListed
                   ? counted(nodes.size(), "node")
                   : concat(nodes.size() == 1 ? "node " : "nodes ", joined(nodes)),
               " ", obstacle));
  }
}

std::optional<Explanation> explainInfeasible(const State& state, const Job& job) {
  if (fitOnIdleNodes(state, job)) {
    return std::nullopt;
  }
  const Ask ask = askOf(state.cluster, job);
  Nodes nodes;
  Nodes usable;
  std::vector<std::string> names;
  for (const auto& [name, node] : state.cluster.nodes) {
    if (node.state != NodeState::lost && name != kUnbound) {
      nodes.push_back(&node);
      if (mayUse(ask, node)) {
        usable.push_back(&node);
        names.push_back(name);
      }
    }
  }
  if (nodes.empty()) {
    return Explanation{.reason = "NoNodes",
                       .message = state.cluster.nodes.size() == state.cluster.nodes.count(kUnbound)
                                      ? "no node has joined"
                                      : "every node is lost",
                       .hint = "Start a rota-agent, or rotad without --no-local-node."};
  }
  if (fit(ask, state.cluster, inOrderOf(names), idleSpace)) {
    return std::nullopt;
  }
  if (fit(ask, state.cluster, inOrderOf(names),
          [](const Node& node) { return Space{wholeSizeOf(node)}; })) {
    return explainHeldByOthers(state, ask, usable);
  }
  Explanation why{.reason = "Infeasible",
                  .details = {"checked: " + counted(nodes.size(), "node")},
                  .hint = "See `rota nodes` for what there is."};
  if (!hasImage(ask.spec) && state.cluster.nodes.contains(kUnbound)) {
    why.hint += " Those of Kubernetes take only jobs with an image: add --image.";
  }
  if (std::ranges::all_of(nodes, [&ask](const Node* node) { return isTooOldFor(ask, *node); })) {
    why.message = "it needs a newer rota-agent than any node has";
    why.hint = "Upgrade a node's agent, which stops no pod.";
  } else if (usable.empty()) {
    why.message = whyNoneMayBeUsed(ask, nodes, why.hint);
  } else if (std::ranges::none_of(ask.spec.roles, [&](const Role& role) {
               return explainPod(state.cluster, ask, role, usable, why);
             })) {
    explainGang(state.cluster, ask, usable, why);
  }
  if (!usable.empty() && usable.size() < nodes.size()) {
    why.details.front() += concat(", of which it may use ", usable.size());
  }
  listUnfitNodes(state, ask, why);
  listClosedNodes(state, ask, why);
  why.details.emplace_back("It stays queued until a node joins that can hold it.");
  return why;
}

std::optional<Explanation> explainClosedNodes(const State& state, const Job& job) {
  if (fitOnIdleNodes(state, job)) {
    return std::nullopt;
  }
  Explanation why{.reason = "NodesClosed", .message = "it needs a node that takes no new work now"};
  listClosedNodes(state, askOf(state.cluster, job), why);
  return why;
}

}  // namespace rota
