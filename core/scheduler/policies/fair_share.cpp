#include <algorithm>

#include "core/scheduler/policy.h"
#include "core/usage.h"

namespace rota {
namespace {

/// A user's standing is their share of the cluster's GPUs or CPUs, whichever is larger: what they
/// hold now, and what they have held lately, spread over a half-life.
class FairShare final : public Policy {
 public:
  double standingOf(const State& state, const std::string& user) const override {
    double gpus = 0;
    double cpus = 0;
    const Cluster& cluster = state.cluster;
    if (const auto past = cluster.usage.find(user); past != cluster.usage.end()) {
      const double weight = fadingOf(cluster, past->second) * kWhole * kSecond /
                            static_cast<double>(cluster.scheduler.fairShareHalfLife);
      gpus = past->second.recentGpuSeconds * weight;
      cpus = past->second.recentCpuSeconds * weight;
    }
    const auto& booked = state.index.bookedByUser;
    if (const auto held = booked.find(user); held != booked.end()) {
      gpus += static_cast<double>(held->second.gpu);
      cpus += static_cast<double>(held->second.cpu);
    }
    const Resources& size = state.index.capacity.sizes().total();
    const auto part = [](double amount, std::int64_t whole) {
      return whole == 0 ? 0 : amount / static_cast<double>(whole);
    };
    return std::max(part(gpus, size.gpu), part(cpus, size.cpu));
  }
};

}  // namespace

const Policy& fairSharePolicy() {
  static const FairShare policy;
  return policy;
}

}  // namespace rota
