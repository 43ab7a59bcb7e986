#pragma once

#include "core/capacity.h"
#include "core/schema/events.h"

namespace rota {

/// Bounds the pods that ask for next to nothing.
inline constexpr std::int64_t kMaxPodsPerNode = 10'000;

/// Whether `wanted` is whole words of a GPU's name, in any case. Empty matches every GPU.
bool isGpuOfType(std::string_view name, std::string_view wanted);

/// A place for every pod of one gang, by rank, or nothing. Larger pods choose first, and each takes
/// the node that it fills best. With several roles on many nodes, a tight packing may be missed.
std::optional<std::vector<Placement>> fit(const JobSpec& spec, const Cluster& cluster,
                                          const Capacity& capacity);

/// What all pods of one gang book together.
Resources gangResources(const JobSpec& spec);

}  // namespace rota
