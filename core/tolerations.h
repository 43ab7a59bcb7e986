#pragma once

// Which taints a job may pass.

#include "core/schema/config.h"

namespace rota {

/// `taint` may be another toleration, which they must then cover.
bool tolerates(const std::vector<Taint>& tolerations, const Taint& taint);

/// A taint keeps others' jobs off a team's nodes, and all off the control plane's.
bool needsLeave(const Taint& toleration, const JobSpec& spec, const KubernetesRules& rules);

/// KEY=VALUE, KEY or *.
std::string reachOf(const Taint& toleration);

}  // namespace rota
