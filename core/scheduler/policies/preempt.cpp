#include <algorithm>
#include <span>

#include "core/scheduler/policy.h"
#include "core/service.h"
#include "core/spec.h"

namespace rota {
namespace {

// These bound the search on a large cluster.
constexpr std::size_t kMostOtherNodes = 64;
constexpr std::size_t kMostSpared = 64;

using NodeNames = std::vector<std::string>;
using Victims = std::vector<GangId>;

NodeNames nodesOf(const Pods& pods) {
  std::set<std::string> nodes;
  for (const Placement& pod : pods) {
    nodes.insert(pod.booking.node);
  }
  return {nodes.begin(), nodes.end()};
}

class Search {
 public:
  Search(const State& state, const Ask& ask, const SpaceOf& spaceOf)
      : state_(state), ask_(ask), spaceOf_(spaceOf), need_(gangResources(ask.spec)) {}

  std::optional<Eviction> run() const {
    const NodeOrder order = state_.index.capacity.fullestFirstIfPreempted();
    const auto anywhere = fitWithout([](const GangId& /*gang*/) { return true; }, order);
    if (!anywhere) {
      return std::nullopt;
    }
    NodeNames nodes = nodesOf(*anywhere);
    addOtherNodes(nodes, order);
    std::optional<Eviction> best = among(nodes);
    for (const std::string& node : nodes) {
      auto alone = holds(state_.node(node).info.capacity, need_) ? among({node}) : std::nullopt;
      if (alone && (!best || costOf(alone->victims) < costOf(best->victims))) {
        best = std::move(alone);
      }
    }
    return best;
  }

 private:
  /// A preemptible gang that is stopping already gives way at no cost.
  template <typename IsVictim>
  std::optional<Pods> fitWithout(IsVictim isVictim, const NodeOrder& order) const {
    return fit(ask_, state_.cluster, order, [&](const Node& node) {
      Space space = spaceOf_(node);
      for (const AttemptKey& key : state_.index.capacity.room(node.name).attempts) {
        const Job& job = state_.job(key.job);
        if (specOf(job).preemptible &&
            (gangOf(job, key.task).phase == GangPhase::stopping || isVictim({key.job, key.task}))) {
          space.take(findLivePod(job, key)->booking, -1);
        }
      }
      return space;
    });
  }

  std::optional<Pods> fitOn(const NodeNames& nodes, std::span<const GangId> victims) const {
    const std::set<GangId> chosen(victims.begin(), victims.end());
    return fitWithout([&chosen](const GangId& gang) { return chosen.contains(gang); },
                      inOrderOf(nodes));
  }

  void addOtherNodes(NodeNames& nodes, const NodeOrder& order) const {
    const std::size_t most = nodes.size() + kMostOtherNodes;
    const Resources& pod = resourcesOf(ask_.spec.roles.front());
    const std::set<std::string> known(nodes.begin(), nodes.end());
    for (const std::string* node = order(pod, nullptr); node != nullptr && nodes.size() < most;
         node = order(pod, node)) {
      if (!known.contains(*node) && mayUse(ask_, state_.node(*node))) {
        nodes.push_back(*node);
      }
    }
  }

  /// The fewest, then the lowest priority, the smallest, and the least work lost.
  std::array<std::int64_t, 5> costOf(const Victims& victims) const {
    std::int64_t priority = 0;
    Resources size;
    Micros work = 0;
    for (const auto& [id, task] : victims) {
      const Job& job = state_.job(id);
      priority = std::max<std::int64_t>(priority, job.priority);
      const JobSpec& spec = specOf(job);
      add(size, isService(spec) ? resourcesOf(roleOfTask(spec, task)) : gangResources(spec), 1);
      work += state_.cluster.clock - gangOf(job, task).placedClock;
    }
    return {std::ssize(victims), priority, size.gpu, size.cpu, work};
  }

  /// The preemptible gangs on these nodes, from the one that frees most of what is needed.
  Victims candidatesOn(const NodeNames& nodes) const {
    std::map<GangId, Resources> held;
    for (const std::string& node : nodes) {
      for (const AttemptKey& key : state_.index.capacity.room(node).attempts) {
        const Job& job = state_.job(key.job);
        if (specOf(job).preemptible && gangOf(job, key.task).phase == GangPhase::placed) {
          add(held[{key.job, key.task}], findLivePod(job, key)->booking.resources, 1);
        }
      }
    }
    std::set<std::tuple<std::array<std::int64_t, 3>, std::array<std::int64_t, 5>, GangId>> ranked;
    for (auto& [gang, useful] : held) {
      lowerTo(useful, need_);
      ranked.emplace(std::array{-useful.gpu, -useful.cpu, -useful.memory}, costOf({gang}), gang);
    }
    Victims victims;
    for (const auto& entry : ranked) {
      victims.push_back(std::get<GangId>(entry));
    }
    return victims;
  }

  /// Takes candidates until the gang fits, and then spares each that it can do without.
  std::optional<Eviction> among(const NodeNames& nodes) const {
    Victims victims = candidatesOn(nodes);
    auto pods = fitOn(nodes, victims);
    if (!pods) {
      return std::nullopt;
    }
    for (std::size_t tooFew = 0; tooFew < victims.size();) {
      const std::size_t middle = (tooFew + victims.size()) / 2;
      if (auto fewer = fitOn(nodes, std::span(victims).first(middle))) {
        pods = std::move(fewer);
        victims.resize(middle);
      } else {
        tooFew = middle + 1;
      }
    }
    const Victims inTheWay = candidatesOn(nodesOf(*pods));
    const std::set<GangId> near(inTheWay.begin(), inTheWay.end());
    std::erase_if(victims, [&near](const GangId& gang) { return !near.contains(gang); });
    for (const GangId& gang :
         victims.size() <= kMostSpared ? Victims(victims.rbegin(), victims.rend()) : Victims()) {
      Victims others = victims;
      std::erase(others, gang);
      if (auto fewer = fitOn(nodes, others)) {
        pods = std::move(fewer);
        victims = std::move(others);
      }
    }
    return Eviction{std::move(victims), std::move(*pods)};
  }

  const State& state_;
  const Ask& ask_;
  const SpaceOf& spaceOf_;
  Resources need_;
};

/// Preemptible jobs give way to all others, as few of them as it can find.
class Preempt final : public Policy {
 public:
  bool preempts() const override { return true; }

  std::optional<Eviction> makeRoom(const State& state, const Ask& ask,
                                   const SpaceOf& spaceOf) const override {
    const Capacity& capacity = state.index.capacity;
    if (!capacity.lendsAny() ||
        !holds(capacity.freeIfPreempted().total(), gangResources(ask.spec))) {
      return std::nullopt;
    }
    return Search(state, ask, spaceOf).run();
  }
};

}  // namespace

const Policy& preemptPolicy() {
  static const Preempt policy;
  return policy;
}

}  // namespace rota
