#include "core/scheduler/ports.h"

#include "core/invariant.h"

namespace rota {

void choosePorts(const State& state, Pods& pods) {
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
