#pragma once

#include "plugins/formats/manifests/translation.h"

namespace rota::manifests {

/// Sets the role's `resources` for a host, which runs the main container alone.
void translateHostResources(const SourceField& main, Draft& role);

/// Sets them to the whole pod's requests, as Kubernetes' scheduler adds them up. `defaultCpu` is
/// for a main container that asks for none.
void translatePodResources(const SourceField& pod, const SourceField& main, std::int64_t defaultCpu,
                           Draft& role);

/// Sets `minResources` from a list of whole-group quantities.
void translateLeastResources(const SourceField& list, Draft& job);

}  // namespace rota::manifests
