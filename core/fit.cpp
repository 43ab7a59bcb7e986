#include "core/fit.h"

#include <algorithm>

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

/// Places a gang's roles one by one, without touching the capacity.
class Fitting {
 public:
  Fitting(const Cluster& cluster, const Capacity& capacity)
      : cluster_(cluster), capacity_(capacity) {}

  /// Appends the role's pods, and says whether all found a place.
  bool place(const Role& role, std::vector<Placement>& pods) {
    const Resources& need = resourcesOf(role);
    const auto& offers = capacity_.offers();
    auto offer = offers.lower_bound({need.gpu, need.cpu, need.memory, ""});
    while (offer != offers.end() && pods.size() < role.replicas) {
      const auto& [gpu, cpu, memory, node] = *offer;
      if (cpu < need.cpu) {
        offer = offers.lower_bound({gpu, need.cpu, need.memory, ""});
      } else {
        fill(cluster_.nodes.at(node), role, pods);
        ++offer;
      }
    }
    return pods.size() == role.replicas;
  }

 private:
  /// What the gang's earlier roles took of a node.
  struct Taken {
    Resources resources;
    std::set<std::uint32_t> gpus;
    std::int64_t pods = 0;
  };

  void fill(const Node& node, const Role& role, std::vector<Placement>& pods) {
    const Resources& need = resourcesOf(role);
    const Room& room = capacity_.room(node.name);
    Taken& taken = taken_[node.name];
    Resources free = room.free;
    add(free, taken.resources, -1);
    std::int64_t count =
        timesFitting(free, need,
                     std::min(role.replicas - std::ssize(pods),
                              kMaxPodsPerNode - std::ssize(room.attempts) - taken.pods));

    const std::int64_t gpusEach = need.gpu / kWhole;
    std::vector<std::uint32_t> idle;
    if (count > 0 && gpusEach > 0) {
      for (const auto& [number, type] : node.info.gpus) {
        if (!room.bookedGpus.contains(number) && !taken.gpus.contains(number) &&
            isGpuOfType(type, role.gpuType)) {
          idle.push_back(number);
        }
      }
      count = std::min(count, std::ssize(idle) / gpusEach);
    }

    for (std::int64_t pod = 0; pod < count; ++pod) {
      const auto first = idle.begin() + pod * gpusEach;
      taken.gpus.insert(first, first + gpusEach);
      pods.push_back({role.name,
                      static_cast<std::uint32_t>(pods.size()),
                      {node.name, node.info.boot, need, {first, first + gpusEach}}});
    }
    add(taken.resources, need, count);
    taken.pods += count;
  }

  const Cluster& cluster_;
  const Capacity& capacity_;
  std::map<std::string_view, Taken> taken_;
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
  // The choosiest role goes first, so that no other takes what only it can use.
  std::multimap<std::array<std::int64_t, 5>, std::size_t, std::greater<>> order;
  for (std::size_t role = 0; role < spec.roles.size(); ++role) {
    const Resources& need = resourcesOf(spec.roles[role]);
    order.insert({{std::ssize(spec.roles[role].gpuType), need.gpu, std::ssize(need.custom),
                   need.cpu, need.memory},
                  role});
  }
  Fitting fitting(cluster, capacity);
  std::vector<std::vector<Placement>> byRole(spec.roles.size());
  for (const auto& [size, role] : order) {
    if (!fitting.place(spec.roles[role], byRole[role])) {
      return std::nullopt;
    }
  }
  std::vector<Placement> pods;
  for (auto& ofRole : byRole) {
    std::ranges::move(ofRole, std::back_inserter(pods));
  }
  return pods;
}

}  // namespace rota
