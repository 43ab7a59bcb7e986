#include "core/fit.h"

#include <algorithm>
#include <limits>
#include <span>

#include "core/spec.h"

namespace rota {
namespace {

/// " nvidia a100 sxm4 "
std::string wordsOf(std::string_view text) {
  std::string words = " ";
  for (const char c : text) {
    if (std::string_view(" -_").find(c) == std::string_view::npos) {
      words += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words.back() == ' ' ? words : words + ' ';
}

using OfferAt = std::set<Capacity::Offer>::const_iterator;

/// Pods of one role on one node. Most gangs that are tried do not fit, so their pods are only
/// counted until all have a place.
struct Share {
  OfferAt offer;
  const Node* node;
  std::int64_t pods;
  std::vector<std::uint32_t> gpus;
};

struct Plan {
  const Role* role;
  std::int64_t unplaced;
  std::vector<Share> shares{};
};

void appendPods(const Plan& plan, std::vector<Placement>& pods) {
  const Resources& need = resourcesOf(*plan.role);
  const std::int64_t gpusEach = need.gpu / kWhole;
  std::uint32_t index = 0;
  for (const auto& [offer, node, count, gpus] : plan.shares) {
    for (std::int64_t pod = 0; pod < count; ++pod) {
      const auto first = gpus.begin() + pod * gpusEach;
      pods.push_back({plan.role->name,
                      index++,
                      {node->name, node->info.boot, need, {first, first + gpusEach}}});
    }
  }
}

/// Places a gang's roles one by one, without touching the capacity. Where one role is in the way
/// of a later one, it tries that role's other arrangements.
class Fitting {
 public:
  Fitting(const Cluster& cluster, const Capacity& capacity)
      : cluster_(cluster), capacity_(capacity), offers_(capacity.offers()) {}

  bool place(std::span<Plan* const> plans) {
    if (plans.empty()) {
      return true;
    }
    Plan& plan = *plans.front();
    for (bool whole = fill(plan, offers_.begin()); whole; whole = rearrange(plan)) {
      if (place(plans.subspan(1))) {
        return true;
      }
    }
    giveBack(plan, 0);
    return false;
  }

 private:
  /// Packing is NP-hard, so after the first dead end only this many more nodes are looked at.
  static constexpr std::size_t kMostLooksAgain = 1000;

  /// What the gang has taken of a node.
  struct Taken {
    Resources resources;
    std::set<std::uint32_t> gpus;
    std::int64_t pods = 0;
  };

  /// Gives each node from `offer` on as many pods as it holds. Says whether none is left.
  bool fill(Plan& plan, OfferAt offer) {
    const Resources& need = resourcesOf(*plan.role);
    while (offer != offers_.end() && plan.unplaced > 0) {
      const auto& [gpu, cpu, memory, node] = *offer;
      if (gpu < need.gpu) {
        offer = offers_.lower_bound({need.gpu, need.cpu, need.memory, ""});
      } else if (cpu < need.cpu || memory < need.memory) {
        offer = offers_.lower_bound({gpu, std::max(cpu, need.cpu), need.memory, ""});
      } else {
        take(plan, offer++, plan.unplaced);
      }
    }
    return plan.unplaced == 0;
  }

  /// The next arrangement: the last node that can do so passes one pod on to those after it.
  bool rearrange(Plan& plan) {
    lastLook_ = std::min(lastLook_, looks_ + kMostLooksAgain);
    while (!plan.shares.empty() && looks_ < lastLook_) {
      const std::size_t kept = plan.shares.size() - 1;
      const OfferAt offer = plan.shares.back().offer;
      const std::int64_t pods = plan.shares.back().pods;
      giveBack(plan, kept);
      take(plan, offer, pods - 1);
      if (fill(plan, std::next(offer))) {
        return true;
      }
      giveBack(plan, kept);
    }
    return false;
  }

  void take(Plan& plan, OfferAt offer, std::int64_t wanted) {
    ++looks_;
    const Node& node = cluster_.nodes.at(std::get<std::string>(*offer));
    const Resources& need = resourcesOf(*plan.role);
    const Room& room = capacity_.room(node.name);
    Taken& taken = taken_[node.name];
    Resources free = room.free;
    add(free, taken.resources, -1);
    std::int64_t count = timesFitting(
        free, need, std::min(wanted, kMaxPodsPerNode - std::ssize(room.attempts) - taken.pods));

    const std::int64_t gpusEach = need.gpu / kWhole;
    std::vector<std::uint32_t> idle;
    if (count > 0 && gpusEach > 0) {
      for (const auto& [number, type] : node.info.gpus) {
        if (!room.bookedGpus.contains(number) && !taken.gpus.contains(number) &&
            isGpuOfType(type, plan.role->gpuType)) {
          idle.push_back(number);
        }
      }
      count = std::min(count, std::ssize(idle) / gpusEach);
    }
    if (count > 0) {
      idle.resize(count * gpusEach);
      taken.gpus.insert(idle.begin(), idle.end());
      add(taken.resources, need, count);
      taken.pods += count;
      plan.unplaced -= count;
      plan.shares.push_back({offer, &node, count, std::move(idle)});
    }
  }

  /// All but the first `kept` shares.
  void giveBack(Plan& plan, std::size_t kept) {
    for (; plan.shares.size() > kept; plan.shares.pop_back()) {
      const Share& share = plan.shares.back();
      Taken& taken = taken_[share.node->name];
      for (const std::uint32_t gpu : share.gpus) {
        taken.gpus.erase(gpu);
      }
      add(taken.resources, resourcesOf(*plan.role), -share.pods);
      taken.pods -= share.pods;
      plan.unplaced += share.pods;
    }
  }

  const Cluster& cluster_;
  const Capacity& capacity_;
  const std::set<Capacity::Offer>& offers_;
  std::map<std::string_view, Taken> taken_;
  std::size_t looks_ = 0;
  std::size_t lastLook_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace

bool isGpuOfType(std::string_view name, std::string_view wanted) {
  return wanted.empty() || wordsOf(name).find(wordsOf(wanted)) != std::string::npos;
}

Resources gangResources(const JobSpec& spec) {
  Resources total;
  for (const Role& role : spec.roles) {
    add(total, resourcesOf(role), role.replicas);
  }
  return total;
}

std::optional<std::vector<Placement>> fit(const JobSpec& spec, const Cluster& cluster,
                                          const Capacity& capacity) {
  if (!holds(capacity.totalFree(), gangResources(spec))) {
    return std::nullopt;
  }
  std::vector<Plan> plans;
  std::vector<Plan*> order;
  plans.reserve(spec.roles.size());
  order.reserve(spec.roles.size());
  for (const Role& role : spec.roles) {
    order.push_back(&plans.emplace_back(Plan{&role, role.replicas}));
  }
  // The choosiest role goes first, so that no other takes what only it can use.
  std::ranges::sort(order, {}, [](const Plan* plan) {
    const Resources& need = resourcesOf(*plan->role);
    return std::tuple(-std::ssize(plan->role->gpuType), -need.gpu, -std::ssize(need.custom),
                      -need.cpu, -need.memory, plan);
  });
  if (!Fitting(cluster, capacity).place(order)) {
    return std::nullopt;
  }
  std::vector<Placement> pods;
  pods.reserve(podCount(spec));
  for (const Plan& plan : plans) {
    appendPods(plan, pods);
  }
  return pods;
}

}  // namespace rota
