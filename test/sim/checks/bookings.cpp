#include <algorithm>

#include "core/describe.h"
#include "core/spec.h"
#include "test/sim/checks/check.h"

namespace rota::sim {
namespace {

/// Nothing is booked twice and nothing leaks, judged by the processes that are really there.
class Bookings final : public Check {
 public:
  using Check::Check;

  void spawned(const SimNode& node, const Launch& launch) override {
    const std::string name = nameOf(launch.key);
    const Role& role = roleNamed(ledger_.jobs.at(launch.key.job).spec(), launch.key.role);
    const Booking& booking = launch.booking;
    const std::int64_t numbered =
        node.isOfKubernetes() ? 0 : (booking.resources.gpu + kWhole - 1) / kWhole;
    require(booking.resources == role.resources && std::ssize(booking.gpus) == numbered,
            "promise 5: ", name, " does not get what it asked for");
    require(node.isOfKubernetes() == static_cast<bool>(launch.container) &&
                node.isOfKubernetes() != role.image.empty(),
            name, " goes to the wrong kind of node");
    if (node.isOfKubernetes()) {
      return;  // Its kubelet admits it, and chooses its GPUs.
    }

    Resources free = node.info().capacity;
    std::map<std::uint32_t, std::int64_t> busy;
    for (const auto& [key, process] : node.processes()) {
      add(free, process.launch.booking.resources, -1);
      for (const std::uint32_t gpu : process.launch.booking.gpus) {
        busy[gpu] += std::min(process.launch.booking.resources.gpu, kWhole);
      }
    }
    std::string devices;
    for (const std::uint32_t gpu : booking.gpus) {
      busy[gpu] += std::min(booking.resources.gpu, kWhole);
      require(busy[gpu] <= kWhole, "promise 5: ", name, " gets GPU ", gpu, ", which is in use");
      devices += concat(devices.empty() ? "" : ",", gpu);
    }
    require(holds(free, booking.resources), "promise 5: ", name, " starts on a full node");
    require(std::ranges::count(launch.env, Variable{"CUDA_VISIBLE_DEVICES", devices}) == 1,
            "promise 5: ", name, " sees other GPUs than its own");
  }

  void stepped() override {
    if (!world_.isUp()) {
      return;
    }
    for (const auto& [name, logged] : world_.state().cluster.nodes) {
      for (const auto& [key, process] : world_.nodes.at(name).processes()) {
        // A kubelet admits no pod that a stray leaves no room for.
        if (logged.state == NodeState::ready && !logged.info.kubernetes &&
            world_.state().livePod(key) == nullptr) {
          throw Violation(concat("promise 5: ", name, " offers what ", nameOf(key), " still uses"));
        }
      }
    }
  }

  void settled() override {
    require(ledger_.booked.empty(), "promise 5: a booking outlasts all processes");
    for (const auto& [name, node] : world_.nodes) {
      require(node.exits().empty(), "promise 5: ", name, " keeps an exit for ever");
    }
    const std::vector<NodeStatus> nodes = nodesOf(world_.state());
    require(nodes.size() == world_.nodes.size() - world_.nodes.count(kUnbound),
            "a node never joined");
    for (const NodeStatus& status : nodes) {
      const SimNode& node = world_.nodes.at(status.name);
      require((status.state == "ready" || status.mode == "quarantined") &&
                  status.free == node.info().capacity,
              "promise 5: ", status.name, " is idle, and does not offer all it has");
    }
  }
};

}  // namespace

std::unique_ptr<Check> checkBookings(const Check::Context& context) {
  return std::make_unique<Bookings>(context);
}

}  // namespace rota::sim
