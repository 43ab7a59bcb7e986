#pragma once

// A home notes where its pods are. Anywhere else they would seem to have vanished, and be run
// again.

#include <filesystem>

#include "core/state.h"
#include "plugins/kubernetes/client/api.h"

namespace rota::kube {

struct RecordedCluster {
  std::filesystem::path file;
  std::string space;
  std::string server;
};

/// Where the home has live pods, unless `connection`, which may be null, leads there.
std::optional<RecordedCluster> podsElsewhere(const std::filesystem::path& folder,
                                             const Connection* connection, const State& state);

void recordCluster(const std::filesystem::path& folder, const Connection& connection);

/// "namespace NS at URL"
std::string placeOf(const Connection& connection);

}  // namespace rota::kube
