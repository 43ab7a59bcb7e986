#pragma once

#include "core/state.h"

namespace rota {

/// Builds the PodAccess of a job's pods, from the endpoints that are synced.
class AccessBuilder {
 public:
  AccessBuilder(const State& state, const Job& job, JobKeys keys, Position synced);

  /// Nothing if the pod has no endpoint.
  std::optional<PodAccess> of(const Gang& gang, const Pod& pod);

 private:
  const Shared<PeerList>& peersOf(const Gang& gang);
  void addPeers(const Gang& gang, PeerList& list) const;

  const State& state_;
  const Job& job_;
  JobKeys keys_;
  std::vector<EndpointSpec> endpoints_;
  std::map<TaskId, Shared<PeerList>> peers_;
};

}  // namespace rota
