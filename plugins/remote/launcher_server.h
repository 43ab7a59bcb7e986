#pragma once

#include <map>

#include "core/launcher.h"
#include "plugins/remote/schema/agent.codec.h"

namespace rota::remote {

/// A launcher as one connection may use it.
struct Lease {
  Launcher& launcher;
  std::function<void(const AttemptKey&)> grown;

  /// The boot that the launcher reports, and the one that the controller is told.
  std::string boot{};
  std::string reportedBoot{};

  std::map<AttemptKey, Subscription> watched{};
};

/// Its calls fail once the lease is gone, so none of an earlier connection reaches the launcher.
wire::Agent::Client serveLauncher(std::weak_ptr<Lease> lease);

}  // namespace rota::remote
