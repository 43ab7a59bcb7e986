#pragma once

// On Kubernetes, a pod is made of its role's template and of the job's own fields.

#include "plugins/formats/manifests/container_env.h"

namespace rota::manifests {

/// The template without what the job's fields have taken over, so that flags can change those and
/// the queue's rules see them. `mounted` are the volumes that have become the job's mounts. Warns
/// of what Rota overrides.
ItemPtr keptTemplate(const SourceField& podTemplate, const SourceField& main,
                     const ContainerEnvironment& environment, const std::set<std::string>& mounted,
                     Translation& to);

/// Whether a job's mount can stand for the volume with nothing lost.
bool isPlainVolume(const SourceField& volume, const SourceField& pod, const SourceField& main);

}  // namespace rota::manifests
