#pragma once

#include "core/capacity.h"
#include "core/scheduler/ask.h"

namespace rota {

/// Bounds the pods that ask for next to nothing.
inline constexpr std::int64_t kMaxPodsPerNode = 10'000;

/// A gang's pods, by rank.
using Pods = std::vector<Placement>;

/// What a gang may take of a node.
using SpaceOf = std::function<Space(const Node&)>;

inline Space noSpace() { return {.pods = kMaxPodsPerNode}; }
inline Space idleSpace(const Node& node) { return {node.info.capacity}; }

/// The list must outlive the result.
NodeOrder inOrderOf(const std::vector<std::string>& nodes);

/// A place for every pod of one gang, or nothing. Larger pods choose first, and each takes the
/// first node that holds it. With several roles on many nodes, a tight packing may be missed.
std::optional<Pods> fit(const Ask& ask, const Cluster& cluster, const NodeOrder& order,
                        const SpaceOf& spaceOf);

/// The gang's pods on kUnbound, for another scheduler to place.
Pods withoutNodes(const JobSpec& spec);

/// Whether these very places are there to take. `pods` may be a part of the gang.
bool fitsAsPlaced(const Ask& ask, const Cluster& cluster, const Pods& pods, const SpaceOf& spaceOf);

}  // namespace rota
