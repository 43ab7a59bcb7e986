#include "core/scheduler/fit.h"

#include <algorithm>
#include <limits>
#include <span>

#include "core/endpoint_spec.h"
#include "core/kubernetes.h"
#include "core/node.h"
#include "core/spec.h"

namespace rota {
namespace {

std::int64_t devicesEach(const Resources& need) { return (need.gpu + kWhole - 1) / kWhole; }
std::int64_t ofEachDevice(const Resources& need) { return std::min(need.gpu, kWhole); }

/// Pods of one role on one node. Most gangs that are tried do not fit, so their pods are only
/// counted until all have a place.
struct Share {
  const std::string* entry;  // In the order of nodes.
  const Node* node;
  std::int64_t pods = 0;
  std::vector<std::uint32_t> gpus{};
};

/// A role's pods. One with fixed ports has a plan of its own.
struct Plan {
  const Role* role;
  bool ownPorts;
  std::int64_t unplaced;
  std::uint32_t firstIndex = 0;
  std::vector<BookedPort> fixedPorts{};
  std::vector<Share> shares{};
};

void book(Space& space, const Plan& plan, const Share& share, int sign) {
  const Role& role = *plan.role;
  const Resources& need = resourcesOf(role);
  add(space.free, need, -share.pods * sign);
  space.pods += share.pods * sign;
  for (const std::uint32_t device : share.gpus) {
    space.takeGpu(device, ofEachDevice(need) * sign);
  }
  if (plan.ownPorts) {
    return;
  }
  if (!role.ports.empty()) {
    space.takePort(0, share.pods * std::ssize(role.ports) * sign);
  }
  for (const BookedPort& port : plan.fixedPorts) {
    space.takePort(port.number, sign);
  }
}

std::vector<BookedPort> fixedPortsOf(const JobSpec& spec, const Role& role, bool own) {
  std::vector<BookedPort> ports;
  for (const EndpointSpec& endpoint : spec.endpoints) {
    if (fixesPortOf(endpoint, role)) {
      ports.push_back({endpoint.name, endpoint.port.value_or(0), true, own});
    }
  }
  return ports;
}

std::vector<Plan> plansOf(const JobSpec& spec, bool ownPorts) {
  std::vector<Plan> plans;
  plans.reserve(spec.roles.size());
  for (const Role& role : spec.roles) {
    std::vector<BookedPort> fixedPorts = fixedPortsOf(spec, role, ownPorts);
    const std::uint32_t apart = fixedPorts.empty() ? 0 : 1;
    if (apart > 0) {
      plans.push_back({&role, ownPorts, apart, 0, std::move(fixedPorts)});
    }
    plans.push_back({&role, ownPorts, role.replicas - apart, apart});
  }
  return plans;
}

std::int64_t podsLeft(const Node& node, const Space& space) {
  const std::int64_t most = node.info.kubernetes ? node.info.kubernetes->pods : kMaxPodsPerNode;
  return std::max<std::int64_t>(std::min(most, kMaxPodsPerNode) - space.pods, 0);
}

/// On Kubernetes a node's GPUs are alike, and its device plugin chooses among them.
bool hasGpusToCount(const Ask& ask, const Role& role, const Node& node) {
  return !node.info.gpus.empty() && isGpuOfType(node.info.gpus.front().type, ask.gpuTypeOf(role));
}

/// For the gang to choose from. Any port that is booked, or that the gang names, may lie in the
/// range.
std::int64_t portsLeft(const Ask& ask, const Node& node, const Space& space) {
  const auto named = std::ranges::count_if(
      ask.spec.endpoints, [](const auto& endpoint) { return endpoint.port.has_value(); });
  return std::max<std::int64_t>(node.info.ports.count - space.portCount - named, 0);
}

/// As many of `wanted` pods as the node holds. Parts of a GPU go to the fullest device first, which
/// leaves the others whole.
Share shareOf(const Ask& ask, const Role& role, const Node& node, const Space& space,
              std::int64_t wanted) {
  const Resources& need = resourcesOf(role);
  if (!role.ports.empty() && !hasOwnNetwork(ask.spec)) {
    wanted = std::min(wanted, portsLeft(ask, node, space) / std::ssize(role.ports));
  }
  Share share{nullptr, &node,
              timesFitting(space.free, need, std::min(wanted, podsLeft(node, space)))};
  if (share.pods == 0 || need.gpu == 0) {
    return share;
  }
  if (node.info.kubernetes) {
    share.pods = hasGpusToCount(ask, role, node) ? share.pods : 0;
    return share;
  }
  std::vector<std::pair<std::int64_t, std::uint32_t>> devices;  // By what is free of them.
  for (const auto& [number, type] : node.info.gpus) {
    const std::int64_t free = kWhole - space.bookedOf(number);
    if (free >= ofEachDevice(need) && isGpuOfType(type, ask.gpuTypeOf(role))) {
      devices.emplace_back(free, number);
    }
  }
  std::ranges::sort(devices);
  for (const auto& [free, number] : devices) {
    share.gpus.insert(share.gpus.end(), std::min(free / ofEachDevice(need), share.pods), number);
  }
  share.pods = std::min(share.pods, std::ssize(share.gpus) / devicesEach(need));
  share.gpus.resize(share.pods * devicesEach(need));
  return share;
}

void appendPods(const Plan& plan, Pods& pods) {
  const Resources& need = resourcesOf(*plan.role);
  std::uint32_t index = plan.firstIndex;
  for (const auto& [entry, node, count, gpus] : plan.shares) {
    for (std::int64_t pod = 0; pod < count; ++pod) {
      const std::int64_t devices = gpus.empty() ? 0 : devicesEach(need);
      const auto first = gpus.begin() + pod * devices;
      pods.push_back({plan.role->name,
                      index++,
                      {node->name, node->info.boot, need, {first, first + devices}}});
      std::vector<BookedPort>& ports = pods.back().booking.ports;
      for (const std::string& name : plan.role->ports) {
        ports.push_back({.name = name, .own = plan.ownPorts});
      }
      ports.insert(ports.end(), plan.fixedPorts.begin(), plan.fixedPorts.end());
    }
  }
}

/// What is left of each node that a gang has looked at.
class Spaces {
 public:
  Spaces(const Ask& ask, const SpaceOf& spaceOf) : ask_(ask), spaceOf_(spaceOf) {}

  Space& of(const Node& node) {
    const auto [entry, isNew] = spaces_.try_emplace(node.name);
    if (isNew) {
      entry->second = mayUse(ask_, node) ? spaceOf_(node) : noSpace();
    }
    return entry->second;
  }

 private:
  const Ask& ask_;
  const SpaceOf& spaceOf_;
  std::map<std::string_view, Space> spaces_;
};

/// Places a gang's roles one by one. Where one role is in the way of a later one, it tries that
/// role's other arrangements.
class Fitting {
 public:
  Fitting(const Ask& ask, const Cluster& cluster, const NodeOrder& order, const SpaceOf& spaceOf)
      : ask_(ask), cluster_(cluster), order_(order), spaces_(ask, spaceOf) {}

  std::optional<Pods> run() {
    std::vector<Plan> plans = plansOf(ask_.spec, hasOwnNetwork(ask_.spec));
    std::vector<Plan*> order;
    order.reserve(plans.size());
    for (Plan& plan : plans) {
      order.push_back(&plan);
    }
    // The choosiest role goes first, so that no other takes what only it can use.
    std::ranges::sort(order, {}, [this](const Plan* plan) {
      const Resources& need = resourcesOf(*plan->role);
      return std::tuple(-std::ssize(ask_.gpuTypeOf(*plan->role)), -need.gpu,
                        -std::ssize(need.custom), -need.cpu, -need.memory, plan);
    });
    if (!place(order)) {
      return std::nullopt;
    }
    Pods pods;
    pods.reserve(podCount(ask_.spec));
    for (const Plan& plan : plans) {
      appendPods(plan, pods);
    }
    return pods;
  }

 private:
  /// Packing is NP-hard, so after the first dead end only this many more nodes are looked at.
  static constexpr std::size_t kMostLooksAgain = 1000;

  bool place(std::span<Plan* const> plans) {
    if (plans.empty()) {
      return true;
    }
    Plan& plan = *plans.front();
    for (bool whole = fill(plan, nullptr); whole; whole = rearrange(plan)) {
      if (place(plans.subspan(1))) {
        return true;
      }
    }
    giveBack(plan, 0);
    return false;
  }

  /// Gives each node after `entry` as many pods as it holds. Says whether none is left.
  bool fill(Plan& plan, const std::string* entry) {
    while (plan.unplaced > 0) {
      entry = order_(resourcesOf(*plan.role), entry);
      if (entry == nullptr) {
        return false;
      }
      take(plan, entry, plan.unplaced);
    }
    return true;
  }

  /// The next arrangement: the last node that can do so passes one pod on to those after it.
  bool rearrange(Plan& plan) {
    lastLook_ = std::min(lastLook_, looks_ + kMostLooksAgain);
    while (!plan.shares.empty() && looks_ < lastLook_) {
      const std::size_t kept = plan.shares.size() - 1;
      const std::string* entry = plan.shares.back().entry;
      const std::int64_t pods = plan.shares.back().pods;
      giveBack(plan, kept);
      take(plan, entry, pods - 1);
      if (fill(plan, entry)) {
        return true;
      }
      giveBack(plan, kept);
    }
    return false;
  }

  void take(Plan& plan, const std::string* entry, std::int64_t wanted) {
    ++looks_;
    const Node& node = cluster_.nodes.at(*entry);
    Space& space = spaces_.of(node);
    if (!plan.ownPorts && std::ranges::any_of(plan.fixedPorts, [&](const auto& port) {
          return space.ports.contains(port.number);
        })) {
      return;
    }
    Share share = shareOf(ask_, *plan.role, node, space, wanted);
    if (share.pods > 0) {
      share.entry = entry;
      book(space, plan, share, 1);
      plan.unplaced -= share.pods;
      plan.shares.push_back(std::move(share));
    }
  }

  /// All but the first `kept` shares.
  void giveBack(Plan& plan, std::size_t kept) {
    for (; plan.shares.size() > kept; plan.shares.pop_back()) {
      const Share& share = plan.shares.back();
      book(spaces_.of(*share.node), plan, share, -1);
      plan.unplaced += share.pods;
    }
  }

  const Ask& ask_;
  const Cluster& cluster_;
  const NodeOrder& order_;
  Spaces spaces_;
  std::size_t looks_ = 0;
  std::size_t lastLook_ = std::numeric_limits<std::size_t>::max();
};

/// Sorts the nodes by their value of the label, until one value has enough of them.
std::optional<Pods> fitWithinLabel(const Ask& ask, const Cluster& cluster, const NodeOrder& order,
                                   const SpaceOf& spaceOf) {
  struct Domain {
    std::vector<std::string> nodes;
    std::map<const Role*, std::int64_t> pods;  // That would fit if the role were alone.
  };
  const std::vector<Role>& roles = ask.spec.roles;
  Resources least = resourcesOf(roles.front());
  for (const Role& role : roles) {
    lowerTo(least, resourcesOf(role));
  }
  std::map<std::string_view, Domain> domains;
  for (const std::string* name = order(least, nullptr); name != nullptr;
       name = order(least, name)) {
    const Node& node = cluster.nodes.at(*name);
    if (!mayUse(ask, node)) {
      continue;
    }
    Domain& domain = domains[*labelOf(node, ask.spec.within)];
    domain.nodes.push_back(*name);
    const Space space = spaceOf(node);
    bool enough = true;
    for (const Role& role : roles) {
      domain.pods[&role] += shareOf(ask, role, node, space, role.replicas).pods;
      enough = enough && domain.pods[&role] >= role.replicas;
    }
    if (enough) {
      if (auto pods = Fitting(ask, cluster, inOrderOf(domain.nodes), spaceOf).run()) {
        return pods;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

NodeOrder inOrderOf(const std::vector<std::string>& nodes) {
  return [&nodes](const Resources& /*need*/, const std::string* after) {
    const std::size_t next = after == nullptr ? 0 : after - nodes.data() + 1;
    return next < nodes.size() ? &nodes[next] : nullptr;
  };
}

std::optional<Pods> fit(const Ask& ask, const Cluster& cluster, const NodeOrder& order,
                        const SpaceOf& spaceOf) {
  return ask.spec.within.empty() ? Fitting(ask, cluster, order, spaceOf).run()
                                 : fitWithinLabel(ask, cluster, order, spaceOf);
}

Pods withoutNodes(const JobSpec& spec) {
  const Node unbound{kUnbound};
  Pods pods;
  pods.reserve(podCount(spec));
  for (Plan& plan : plansOf(spec, true)) {
    plan.shares.push_back({nullptr, &unbound, plan.unplaced});
    appendPods(plan, pods);
  }
  return pods;
}

bool fitsAsPlaced(const Ask& ask, const Cluster& cluster, const Pods& pods,
                  const SpaceOf& spaceOf) {
  Spaces spaces(ask, spaceOf);
  const std::string* domain = nullptr;
  for (const auto& [role, index, booking] : pods) {
    const Node& node = cluster.nodes.at(booking.node);
    Space& space = spaces.of(node);
    if (podsLeft(node, space) == 0 || !holds(space.free, booking.resources) ||
        (node.info.kubernetes && booking.resources.gpu > 0 &&
         !hasGpusToCount(ask, roleNamed(ask.spec, role), node))) {
      return false;
    }
    const std::int64_t chosen = std::ranges::count_if(
        booking.ports, [](const auto& port) { return !port.fixed && !port.own; });
    if ((chosen > 0 && chosen > portsLeft(ask, node, space)) ||
        std::ranges::any_of(booking.ports, [&](const auto& port) {
          return port.fixed && !port.own && space.ports.contains(port.number);
        })) {
      return false;
    }
    space.take(booking);
    for (const std::uint32_t device : booking.gpus) {
      const auto gpu = std::ranges::find(node.info.gpus, device, &Gpu::number);
      if (space.bookedOf(device) > kWhole || gpu == node.info.gpus.end() ||
          !isGpuOfType(gpu->type, ask.gpuTypeOf(roleNamed(ask.spec, role)))) {
        return false;
      }
    }
    if (!ask.spec.within.empty()) {
      const std::string* value = labelOf(node, ask.spec.within);
      if (domain != nullptr && *domain != *value) {
        return false;
      }
      domain = value;
    }
  }
  return true;
}

}  // namespace rota
