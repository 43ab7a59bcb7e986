#include "core/explain_wait.h"

#include <algorithm>

#include "core/fit.h"
#include "core/job.h"
#include "core/spec.h"
#include "core/wording.h"

namespace rota {
namespace {

constexpr std::size_t kMostListed = 5;
constexpr std::size_t kMostCounted = 10'000;

/// One kind of resource.
struct Kind {
  std::string name;
  std::string flag;
  std::function<std::int64_t(const Resources&)> of;
  std::string (*format)(std::int64_t);

  std::string amount(const Resources& resources) const {
    return concat(name, " ", format(of(resources)));
  }
};

/// The first kind of which `need` has more than `have`.
std::optional<Kind> shortage(const Resources& have, const Resources& need) {
  std::vector<Kind> kinds{{"gpu", "--gpus ", &Resources::gpu, formatThousandths},
                          {"memory", "--memory ", &Resources::memory, formatBytes},
                          {"cpu", "--cpus ", &Resources::cpu, formatThousandths}};
  for (const Amount& amount : need.custom) {
    kinds.push_back({amount.name, concat("--resource ", amount.name, "="),
                     [name = amount.name](const Resources& in) { return customCount(in, name); },
                     [](std::int64_t count) { return std::to_string(count); }});
  }
  for (Kind& kind : kinds) {
    if (kind.of(need) > kind.of(have)) {
      return std::move(kind);
    }
  }
  return std::nullopt;
}

/// The nodes that are not lost, with nothing booked.
Capacity emptyCluster(const State& state) {
  Capacity capacity;
  for (const auto& [name, node] : state.cluster.nodes) {
    if (node.state != NodeState::lost) {
      capacity.open(name, {}, node.info.capacity);
    }
  }
  return capacity;
}

/// The most that any one node has of each kind.
Resources largest(const Capacity& capacity) {
  Resources most;
  for (const auto& [gpu, cpu, memory, node] : capacity.offers()) {
    most.gpu = std::max(most.gpu, gpu);
    most.cpu = std::max(most.cpu, cpu);
    most.memory = std::max(most.memory, memory);
    for (const auto& [name, count] : capacity.room(node).free.custom) {
      add(most, {.custom = {{name, std::max<std::int64_t>(count - customCount(most, name), 0)}}},
          1);
    }
  }
  return most;
}

bool hasGpuOfType(const State& state, const std::string& type) {
  return std::ranges::any_of(state.cluster.nodes, [&](const auto& entry) {
    return entry.second.state != NodeState::lost &&
           std::ranges::any_of(entry.second.info.gpus,
                               [&](const Gpu& gpu) { return isGpuOfType(gpu.type, type); });
  });
}

Explanation explainInfeasible(const State& state, const JobSpec& spec, const Capacity& empty) {
  Explanation why{.reason = "Infeasible",
                  .details = {"checked: " + counted(empty.offers().size(), "node"),
                              "It stays queued until a node joins that can hold it."},
                  .hint = "See `rota nodes` for what there is."};
  const Resources most = largest(empty);
  for (const Role& role : spec.roles) {
    const std::string pod = spec.roles.size() > 1 ? concat("a ", role.name, " pod") : "a pod";
    if (const auto kind = shortage(most, resourcesOf(role))) {
      const bool any = kind->of(most) > 0;
      why.message = concat(pod, " needs ", kind->amount(resourcesOf(role)), ", and no node has ",
                           any ? "more than " + kind->format(kind->of(most)) : "any");
      if (any) {
        why.hint = concat("Try ", kind->flag, kind->format(kind->of(most)), ".");
      }
      return why;
    }
    if (!role.gpuType.empty() && !hasGpuOfType(state, role.gpuType)) {
      why.message = concat(pod, " needs a GPU of type ", role.gpuType, ", and no node has one");
      return why;
    }
  }
  const Resources need = gangResources(spec);
  const std::string pods = "its " + counted(podCount(spec), "pod");
  if (const auto kind = shortage(empty.totalFree(), need)) {
    why.message = concat(pods, " need ", kind->amount(need), " together, and all nodes have ",
                         kind->format(kind->of(empty.totalFree())));
    why.hint = "Ask for fewer pods or smaller ones, or use an array if they need not run at once.";
  } else {
    why.message =
        concat("the nodes cannot hold ", pods, " even when idle, with ", formatResources(need),
               " in all and at most ", kMaxPodsPerNode, " pods on a node");
  }
  return why;
}

void listHolders(const State& state, const std::optional<Kind>& kind, Explanation& why) {
  std::map<JobId, Resources> holders;
  for (const auto& [name, node] : state.cluster.nodes) {
    if (node.state == NodeState::unreachable) {
      why.details.push_back(concat("node ", name, " is unreachable, and takes no new work"));
    }
    for (const AttemptKey& key : state.index.capacity.room(name).attempts) {
      const Resources& held = state.livePod(key)->booking.resources;
      if (!kind || kind->of(held) > 0) {
        add(holders[key.job], held, 1);
      }
    }
  }
  std::size_t listed = 0;
  for (const auto& [id, held] : holders) {
    if (listed++ == kMostListed) {
      why.details.push_back(concat("and ", counted(holders.size() - kMostListed, "more job")));
      break;
    }
    const Job& holder = state.job(id);
    why.details.push_back(concat("job ", id, " (", specOf(holder).name, ") of ",
                                 holder.submission->owner, " holds ", formatResources(held)));
  }
}

void listAhead(const State& state, const Job& job, Explanation& why) {
  const auto turn = turnOf(job);
  const std::size_t ahead = turn ? state.index.waiting.countAhead(*turn, kMostCounted) : 0;
  if (ahead > 0) {
    why.details.push_back(concat(ahead == kMostCounted ? "at least " : "",
                                 counted(ahead, "waiting job is", "waiting jobs are"),
                                 " ahead of it, by priority and then age"));
    why.hint = concat("`rota priority ", job.id, " N` moves it up.");
  }
}

}  // namespace

Explanation explainNoRoom(const State& state, const Job& job, bool detailed) {
  const JobSpec& spec = specOf(job);
  const Capacity empty = emptyCluster(state);
  if (empty.offers().empty()) {
    return {.reason = "NoNodes",
            .message = state.cluster.nodes.empty() ? "no node has joined" : "every node is lost",
            .hint = "Start rotad without --no-local-node."};
  }
  if (!fit(spec, state.cluster, empty)) {
    return explainInfeasible(state, spec, empty);
  }
  const Resources need = gangResources(spec);
  const Resources& free = state.index.capacity.totalFree();
  const auto kind = shortage(free, need);
  const char* needs = spec.array ? "a task needs " : "it needs ";
  Explanation why{.reason = "Resources"};
  if (state.index.capacity.offers().empty()) {
    why = {.reason = "NoNodes", .message = "no node is reachable"};
  } else if (kind) {
    why.message = concat(needs, kind->amount(need), ", and the free amount is ",
                         kind->format(kind->of(free)));
  } else {
    why.message = concat(needs, formatResources(need),
                         ", and what is free is on the wrong nodes or of the wrong type");
  }
  if (detailed) {
    listHolders(state, kind, why);
    listAhead(state, job, why);
  }
  return why;
}

}  // namespace rota
