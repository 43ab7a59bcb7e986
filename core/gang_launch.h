#pragma once

#include "core/framework.h"
#include "core/state.h"

namespace rota {

/// Builds what a launcher needs to start the pods of one placed gang, but for their access.
class GangLaunch {
 public:
  struct Secrets {
    QueueEnvironment ofQueue;
    Inherited inherited;
    GivenEnvironment given;
    std::function<std::optional<StoreSecret>(const std::string& reference)> store;
  };

  /// `framework` may be null.
  GangLaunch(const State& state, const Job& job, const Gang& gang, Secrets secrets,
             const Framework* framework);

  Launch ofPod(std::uint32_t rank) const;

 private:
  void addGivenVariables(const Pod& pod, PodSetup& setup) const;
  void addOwnVariables(std::uint32_t rank, PodSetup& setup) const;
  void addSecrets(Launch& launch) const;
  ContainerLaunch containerOf(const Cluster& cluster, const Shared<JobSpec>& spec,
                              const Role& role) const;

  const Job& job_;
  const Gang& gang_;
  const Storage& storage_;
  Secrets secrets_;
  const Framework* framework_;
  PlacedJob placed_;
  Shared<std::string> hostfile_;
  std::map<std::string, Shared<ContainerLaunch>> containers_;  // By role.
};

}  // namespace rota
