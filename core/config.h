#pragma once

#include "core/schema/config.h"
#include "core/schema/launch.h"
#include "core/spec.h"

namespace rota {

/// Fills in defaults and puts lists in their canonical order. Returns the first thing that is
/// wrong, with a path as the file spells it: {"queues", "research", "quota", "gpu"}.
std::optional<SpecProblem> resolve(Config& config);

/// Nothing if the engine can take a node that describes itself so.
std::optional<std::string> problemWithNode(const NodeInfo& info);

/// Nothing if a node, queue, user or label may be called so.
std::optional<std::string> problemWithName(const std::string& name);

}  // namespace rota
