#include "core/feasibility.h"

#include <algorithm>

#include "core/job.h"
#include "core/node.h"
#include "core/scheduler/vacancy.h"
#include "core/shortage.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr std::size_t kMostNodesListed = 5;

using Nodes = std::vector<const Node*>;

std::string whyNoneMayBeUsed(const Ask& ask, const Nodes& nodes, std::string& hint) {
  const auto none = [&nodes](auto test) {
    return std::ranges::none_of(nodes, [&](const Node* node) { return test(*node); });
  };
  for (const Variable& label : ask.spec.nodeSelector) {
    const JobSpec alone{.nodeSelector = {label}};
    if (none([&](const Node& node) { return mayUse({alone, node.info.onlyFor}, node); })) {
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
  const JobSpec any;
  if (none([&](const Node& node) { return mayUse({any, ask.owner}, node); })) {
    return concat("no node runs jobs of ", ask.owner,
                  ": each runs without root, for another account");
  }
  return concat("every node is excluded, lacks one of its labels, ",
                ask.needs.empty() ? "" : "cannot provide what it needs, ",
                "or runs only another account's jobs");
}

/// What the node has for a pod of this role: its GPUs of another type do not count.
Resources sizeFor(const Ask& ask, const Role& role, const Node& node) {
  Resources size = node.info.capacity;
  size.gpu = kWhole * std::ranges::count_if(node.info.gpus, [&](const Gpu& gpu) {
               return isGpuOfType(gpu.type, ask.gpuTypeOf(role));
             });
  return size;
}

bool explainPod(const Ask& ask, const Role& role, const Nodes& nodes, Explanation& why) {
  const Resources& need = resourcesOf(role);
  Resources most;
  for (const Node* node : nodes) {
    if (holds(sizeFor(ask, role, *node), need)) {
      return false;
    }
    raiseTo(most, sizeFor(ask, role, *node));
  }
  const std::string forRole = ask.spec.roles.size() > 1 ? concat(" for a ", role.name, " pod") : "";
  const auto kind = shortage(most, need);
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

void explainGang(const Ask& ask, const Nodes& nodes, Explanation& why) {
  const JobSpec& spec = ask.spec;
  std::map<std::string_view, Resources> domains;
  for (const Node* node : nodes) {
    add(domains[spec.within.empty() ? spec.within : *labelOf(*node, spec.within)],
        node->info.capacity, 1);
  }
  Resources most;
  for (const auto& [value, total] : domains) {
    raiseTo(most, total);
  }
  const Resources need = gangResources(spec);
  const bool booksPorts =
      std::ranges::any_of(spec.roles, [](const Role& role) { return !role.ports.empty(); });
  const std::string pods = "its " + counted(podCount(spec), "pod");
  const std::string within = spec.within.empty() ? "" : " within one " + spec.within;
  if (const auto kind = shortage(most, need)) {
    why.message = concat(kind->lackOf(need), " for ", pods, within,
                         within.empty() ? ", all nodes together have " : ", the largest has ",
                         kind->amountIn(most));
  } else {
    why.message = concat("even idle nodes cannot hold ", pods, within, " at once, with ",
                         formatResources(need), " in all", booksPorts ? ", and its ports" : "");
  }
  why.hint = "Ask for fewer pods or smaller ones, or use an array if they need not run at once.";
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
  std::map<std::string, std::vector<std::string>> nodesByNeed;
  for (const auto& [name, node] : state.cluster.nodes) {
    if (const std::string* need = firstUnmet(ask.needs, node.info)) {
      nodesByNeed[*need].push_back(name);
    }
  }
  for (const auto& [need, nodes] : nodesByNeed) {
    why.details.push_back(
        concat(nodes.size() > kMostNodesListed
                   ? counted(nodes.size(), "node")
                   : concat(nodes.size() == 1 ? "node " : "nodes ", joined(nodes)),
               " cannot ", deedFor(need)));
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
    if (node.state != NodeState::lost) {
      nodes.push_back(&node);
      if (mayUse(ask, node)) {
        usable.push_back(&node);
        names.push_back(name);
      }
    }
  }
  if (nodes.empty()) {
    return Explanation{
        .reason = "NoNodes",
        .message = state.cluster.nodes.empty() ? "no node has joined" : "every node is lost",
        .hint = "Start a rota-agent, or rotad without --no-local-node."};
  }
  if (fit(ask, state.cluster, inOrderOf(names), idleSpace)) {
    return std::nullopt;
  }
  Explanation why{.reason = "Infeasible",
                  .details = {"checked: " + counted(nodes.size(), "node")},
                  .hint = "See `rota nodes` for what there is."};
  if (usable.empty()) {
    why.message = whyNoneMayBeUsed(ask, nodes, why.hint);
  } else if (std::ranges::none_of(ask.spec.roles, [&](const Role& role) {
               return explainPod(ask, role, usable, why);
             })) {
    explainGang(ask, usable, why);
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
