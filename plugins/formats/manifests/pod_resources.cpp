#include "plugins/formats/manifests/pod_resources.h"

#include <algorithm>

#include "plugins/formats/kubernetes_quantity.h"
#include "plugins/formats/text.h"

namespace rota::manifests {
namespace {

struct Request {
  std::int64_t amount;  // CPUs in thousandths.
  SourceField from;
};

using Requests = std::map<std::string, Request>;  // By the job file's names.

std::int64_t deviceCountOf(const SourceField& amount) {
  if (amount.key().find('/') == std::string::npos) {
    amount.refuse("is no resource of Kubernetes",
                  "They are cpu, memory, and names with a domain, such as nvidia.com/gpu.");
  }
  const std::int64_t thousandths = quantityOf(amount, kWhole);
  if (thousandths % kWhole != 0) {
    amount.refuse("must be a whole number");
  }
  return thousandths / kWhole;
}

// Adds those that `requests` lacks.
void takeAmounts(const SourceField& list, Requests& requests) {
  constexpr std::size_t kMostNames = 100;
  if (list.item()->entries.size() > kMostNames) {
    list.refuse(concat("names more than ", kMostNames, " resources"));
  }
  for (const SourceField& amount : list.members()) {
    const std::string& name = amount.key();
    if (!amount || isUnbooked(name)) {
      continue;
    }
    if (name == "cpu" || name == "memory") {
      requests.try_emplace(
          name, Request{name == "cpu" ? quantityOf(amount, kWhole) : memoryOf(amount), amount});
      continue;
    }
    const bool isGpu = name == "nvidia.com/gpu" || name == "alpha.kubernetes.io/nvidia-gpu";
    const std::int64_t count = deviceCountOf(amount);
    const Request& first =
        requests.try_emplace(isGpu ? "gpu" : name, Request{count, amount}).first->second;
    if (first.amount != count) {
      first.from.refuse(concat("must equal its limit, on line ", amount.origin().line));
    }
  }
}

Requests requestsOf(const SourceField& container) {
  Requests requests;
  takeAmounts(container["resources"]["requests"], requests);
  takeAmounts(container["resources"]["limits"], requests);
  return requests;
}

Requests combined(Requests all, const Requests& more, bool atOnce) {
  for (const auto& [name, request] : more) {
    std::int64_t& amount = all.try_emplace(name, Request{0, request.from}).first->second.amount;
    amount = atOnce ? std::min(amount + request.amount, std::int64_t{1} << 53)
                    : std::max(amount, request.amount);
  }
  return all;
}

void writeRequests(const Requests& requests, FieldPath field, Draft& draft) {
  field.emplace_back();
  for (const auto& [name, request] : requests) {
    field.back() = name;
    draft.set(field, concat(request.amount, name == "cpu" ? "m" : ""), request.from);
  }
}

}  // namespace

void translateHostResources(const SourceField& main, Draft& role) {
  const SourceField requests = main["resources"]["requests"];
  const SourceField limits = main["resources"]["limits"];
  writeRequests(requestsOf(main), {"resources"}, role);
  translateCpu(requests["cpu"], limits["cpu"], role);
  translateMemory(requests["memory"], limits["memory"], role);
  for (const SourceField& side : {requests, limits}) {
    for (const SourceField& amount : side.members()) {
      if (isUnbooked(amount.key())) {
        amount.warn("is neither booked nor limited on a host");
      }
    }
  }
}

void translatePodResources(const SourceField& pod, const SourceField& main, std::int64_t defaultCpu,
                           Draft& role) {
  constexpr std::size_t kMostContainers = 100;
  for (const SourceField& list : {pod["initContainers"], pod["containers"]}) {
    if (list.item()->items.size() > kMostContainers) {
      list.refuse(concat("has more than ", kMostContainers, " containers"));
    }
  }
  Requests running;
  Requests peak;
  for (const SourceField& container : pod["initContainers"].items()) {
    const Requests beside = combined(running, requestsOf(container), true);
    peak = combined(peak, beside, false);
    running = container["restartPolicy"] ? beside : running;
  }
  for (const SourceField& container : pod["containers"].items()) {
    Requests own = requestsOf(container);
    if (container.key() == main.key()) {
      own.try_emplace("cpu", Request{defaultCpu, container});
    }
    running = combined(running, own, true);
  }
  writeRequests(combined(peak, running, false), {"resources"}, role);
}

void translateLeastResources(const SourceField& list, Draft& job) {
  Requests requests;
  takeAmounts(list, requests);
  writeRequests(requests, {"kubernetes", "minResources"}, job);
  list.reportRest("is left out of the group: Rota does not count it");
}

}  // namespace rota::manifests
