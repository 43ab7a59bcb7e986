#include "core/explain_kubernetes.h"

#include <algorithm>

#include "core/feasibility.h"
#include "core/kubernetes.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

std::string hintForWait(const Job& job, const std::string& reason) {
  if (reason.find("Image") != std::string::npos) {
    return "Check the image's name, and `kubernetes.pullSecrets` if its registry is private.";
  }
  if (reason == "NotFound") {
    return "Create the namespace, or restart the controller with another --namespace.";
  }
  if (reason == "NotInstalled") {
    return "Install that scheduler in the cluster, or change the queue's `kubernetes.placement`.";
  }
  return kubernetesOf(specOf(job)).minResources
             ? concat("`rota update ", job.id, " minResources=none` drops its group's minimum.")
             : "";
}

}  // namespace

std::optional<Explanation> explainKubernetesAway(const Cluster& cluster, const JobSpec& spec) {
  if (!hasImage(spec)) {
    return std::nullopt;
  }
  if (isKubernetesReady(cluster)) {
    const std::string& problem = cluster.nodes.at(kUnbound).info.limitsProblem;
    if (problem.empty() || isDelegated(cluster, spec)) {
      return std::nullopt;
    }
    return Explanation{.reason = "NoNodes",
                       .message = problem,
                       .hint =
                           "Set the queue's `kubernetes.placement` to kube-scheduler, or let "
                           "Rota list and watch nodes, and restart it."};
  }
  if (!cluster.kubernetesProblem.empty()) {
    return Explanation{
        .reason = "KubernetesAway",
        .message = "Rota cannot use the Kubernetes API: " + cluster.kubernetesProblem,
        .details = {"Pods go on running, and no retry is spent."}};
  }
  if (cluster.nodes.contains(kUnbound) || isDelegated(cluster, spec)) {
    return Explanation{.reason = "KubernetesAway",
                       .message = "the controller is not connected to Kubernetes",
                       .hint = "Start rotad with --kubeconfig."};
  }
  return std::nullopt;
}

std::optional<Explanation> explainPendingPods(const State& state, const Job& job,
                                              const Gang& gang) {
  std::optional<Explanation> why;
  const auto held = std::ranges::find_if(gang.pods, [](const Pod& pod) { return bool(pod.wait); });
  if (held != gang.pods.end()) {
    const auto& [reason, message] = *held->wait;
    why = {.reason = reason,
           .message = concat("pod ", podName(held->role, held->index), " waits: ", reason,
                             message.empty() ? "" : ": ", message),
           .hint = hintForWait(job, reason)};
  }
  const auto unbound = std::ranges::count_if(gang.pods, [&](const Pod& pod) {
    return isLive(pod) && pod.booking.node == kUnbound &&
           !roleNamed(specOf(job), pod.role).waitForSsh;
  });
  if (unbound == 0) {
    return why;
  }
  if (!why) {
    const std::string& placement = state.queue(specOf(job).queue).rules.kubernetes.placement;
    why = {.reason = "Unbound",
           .message = concat(counted(unbound, "pod waits", "pods wait"), " to be given a node by ",
                             placement == placement::kRota ? "Kubernetes" : placement),
           .hint = hintForWait(job, "")};
  }
  // A gang scheduler may not look at the pods at all while their group waits.
  const auto never = isService(specOf(job)) ? std::nullopt : explainInfeasible(state, job);
  if (never && never->reason == "Infeasible") {
    why->message += "; of today's nodes: " + never->message;
  }
  return why;
}

}  // namespace rota
