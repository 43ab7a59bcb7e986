#pragma once

// The checks of what a job and the config say about Kubernetes. They use checking::reject().

#include "core/checking.h"
#include "core/schema/config.h"

namespace rota {

void resolveKubernetes(JobSpec& spec);
void resolveKubernetes(KubernetesRules& rules, const checking::Path& field);
void resolveKubernetes(KubernetesConfig& config);

}  // namespace rota
