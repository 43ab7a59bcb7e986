#include "core/scheduler/ports.h"

#include <algorithm>

#include "core/invariant.h"
#include "core/kubernetes.h"
#include "core/spec.h"

namespace rota {

namespace {

/// For ports that Rota does not book. Each pod with its own network has the same. On the hosts'
/// network they go round, and Kubernetes keeps pods apart that would meet on one.
void chooseUnbookedPorts(const State& state, const JobSpec& spec, Pods& pods) {
  constexpr std::uint16_t kOwnSsh = 2222;
  constexpr std::uint64_t kStep = 37;
  const auto isNamed = [&spec](std::uint16_t number) {
    return std::ranges::count(spec.endpoints, number, &EndpointSpec::port) > 0;
  };
  std::uint64_t next = state.cluster.placements * kStep;
  for (Placement& pod : pods) {
    next = hasOwnNetwork(spec) ? 0 : next;
    for (BookedPort& port : pod.booking.ports) {
      if (port.fixed) {
        continue;
      }
      port.number = hasOwnNetwork(spec) && port.name == kSshPort ? kOwnSsh : 0;
      while (port.number == 0 || isNamed(port.number)) {
        port.number = kFirstHostPort + next++ % kHostPorts;
      }
    }
  }
}

}  // namespace

void choosePorts(const State& state, const JobSpec& spec, Pods& pods) {
  if (hasOwnNetwork(spec) || pods.front().booking.node == kUnbound) {
    chooseUnbookedPorts(state, spec, pods);
    return;
  }
  struct Chosen {
    std::set<std::uint16_t> taken;
    std::uint32_t tried = 0;
  };
  std::map<std::string_view, Chosen> byNode;
  for (const Placement& pod : pods) {
    for (const BookedPort& port : pod.booking.ports) {
      if (port.fixed) {
        byNode[pod.booking.node].taken.insert(port.number);
      }
    }
  }
  for (Placement& pod : pods) {
    for (BookedPort& port : pod.booking.ports) {
      if (port.fixed) {
        continue;
      }
      const Node& node = state.node(pod.booking.node);
      const auto [first, count] = node.info.ports;
      const std::uint32_t start = node.nextPort >= first ? node.nextPort - first : 0;
      Chosen& chosen = byNode[node.name];
      do {
        invariant(chosen.tried < count, "the node has no port left");
        port.number = first + (start + chosen.tried++) % count;
      } while (chosen.taken.contains(port.number) ||
               state.index.capacity.room(node.name).ports.contains(port.number));
    }
  }
}

}  // namespace rota
