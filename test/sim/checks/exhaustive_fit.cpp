#include "test/sim/checks/exhaustive_fit.h"

#include <algorithm>

#include "core/kubernetes.h"

namespace rota::sim {

std::string rackOf(const NodeInfo& node) { return node.labels.empty() ? "" : node.labels[0].value; }

bool isAllowedOn(const Ledger& ledger, const Submission& job, const NodeInfo& node) {
  const JobSpec& spec = job.spec;
  // A node has every feature that is drawn, or none.
  const bool needsFeature =
      !spec.mounts.empty() || std::ranges::count(spec.endpoints, "ssh", &EndpointSpec::name) > 0;
  const bool needsFolder = !spec.mounts.empty() && !spec.mounts[0].hostPath.empty() &&
                           !ledger.queues.at(spec.queue).storage.allowMounts.hostPaths.empty();
  const bool suits =
      node.kubernetes
          ? hasImage(spec) && (spec.mounts.empty() || spec.mounts[0].store.empty()) &&
                (node.kubernetes->taints.empty() || !kubernetesOf(spec).tolerations.empty())
          : !hasImage(spec) && !(needsFeature && node.features.empty()) &&
                !(needsFolder && node.hostPaths.empty());
  return suits && (node.onlyFor.empty() || node.onlyFor == job.owner) &&
         std::ranges::count(spec.excludeNodes, node.name) == 0 &&
         (spec.within.empty() || !node.labels.empty()) &&
         (spec.nodeSelector.empty() || spec.nodeSelector == node.labels);
}

bool surelyPrecedes(const Ledger& ledger, const Ledger::Entry& first, const Ledger::Entry& second) {
  if (first.spec().preemptible != second.spec().preemptible) {
    return second.spec().preemptible;
  }
  if (first.priority != second.priority) {
    return first.priority > second.priority;
  }
  return first.age < second.age &&
         (first.submission->owner == second.submission->owner || !ledger.hasPolicy("fair-share"));
}

ExhaustiveFit::ExhaustiveFit(const Ledger& ledger, Nodes nodes)
    : ledger_(ledger), idle_(nodes == Nodes::idle) {
  for (const auto& [name, node] : ledger.nodes) {
    if (node.isOpen()) {
      left_.push_back({&node.info, node.info.capacity});
    }
  }
  if (idle_) {
    return;
  }
  for (const AttemptKey& key : ledger.booked) {
    subtract(ledger.attempts.at(key).booking);
  }
  for (const auto& [id, held] : ledger.reservations) {
    for (const Placement& pod : held.pods) {
      subtract(pod.booking);
    }
  }
}

void ExhaustiveFit::subtract(const Booking& booking) {
  for (Left& left : left_) {
    if (left.node->name == booking.node) {
      add(left.free, booking.resources, -1);
      ++left.pods;
      for (const std::uint32_t gpu : booking.gpus) {
        left.bookedGpus[gpu] += std::min(booking.resources.gpu, kWhole);
      }
      for (const BookedPort& port : booking.ports) {
        if (!port.own) {
          left.ports.insert(port.number);
        }
      }
    }
  }
}

/// Errs towards too few ports, as the order in which pods are placed decides the last of them.
bool ExhaustiveFit::takePorts(Left& left, const Role& role, bool isFirst) const {
  if (hasOwnNetwork(job_->spec)) {
    return true;
  }
  std::size_t named = 0;
  for (const EndpointSpec& endpoint : job_->spec.endpoints) {
    named += endpoint.port ? 1 : 0;
    if (endpoint.port && isFirst && endpoint.role == role.name) {
      if (left.ports.contains(*endpoint.port)) {
        return false;
      }
      left.ports.insert(*endpoint.port);
    }
  }
  for (std::size_t port = 0; port < role.ports.size(); ++port) {
    left.ports.insert(0);
  }
  return role.ports.empty() || left.ports.size() + 2 * named <= left.node->ports.count;
}

bool ExhaustiveFit::fits(const Submission& job) {
  if (ledger_.isDelegated(job.spec)) {
    return ledger_.isApiReady() && (idle_ || ledger_.mayDelegateMore(job));
  }
  // Pods that name a GPU type go first, so that which GPUs a pod takes does not matter.
  job_ = &job;
  pods_.clear();
  for (const Role& role : job.spec.roles) {
    pods_.insert(role.gpuType.empty() ? pods_.end() : pods_.begin(), role.replicas, &role);
  }
  return fitsFrom(0, 0, "");
}

bool ExhaustiveFit::take(Left& left, const Role& role) const {
  add(left.free, *role.resources, -1);
  std::int64_t wanted = role.resources->gpu;
  const std::int64_t each = std::min(wanted, kWhole);
  const std::string type = ledger_.gpuTypeOf(job_->spec, role);
  for (const Gpu& gpu : left.node->gpus) {
    if (wanted > 0 && gpu.type.find(type) != std::string::npos &&
        left.bookedGpus[gpu.number] + each <= kWhole) {
      left.bookedGpus[gpu.number] += each;
      wanted -= each;
    }
  }
  return wanted == 0 && (!left.node->kubernetes || ++left.pods <= left.node->kubernetes->pods);
}

bool ExhaustiveFit::fitsFrom(std::size_t pod, std::size_t firstNode, const std::string& rack) {
  if (pod == pods_.size()) {
    return true;
  }
  const Role& role = *pods_[pod];
  const bool isFirst = pod == 0 || pods_[pod - 1] != &role;
  const bool nextIsAlike = (!isFirst || job_->spec.endpoints.empty()) && pod + 1 < pods_.size() &&
                           pods_[pod + 1] == &role;
  for (std::size_t node = firstNode; node < left_.size(); ++node) {
    const NodeInfo& info = *left_[node].node;
    if (!holds(left_[node].free, *role.resources) || !isAllowedOn(ledger_, *job_, info) ||
        (pod > 0 && !job_->spec.within.empty() && rackOf(info) != rack)) {
      continue;
    }
    const Left before = left_[node];
    const bool fits = take(left_[node], role) && takePorts(left_[node], role, isFirst) &&
                      fitsFrom(pod + 1, nextIsAlike ? node : 0, rackOf(info));
    left_[node] = before;
    if (fits) {
      return true;
    }
  }
  return false;
}

}  // namespace rota::sim
