#pragma once

// What a job needs of a node, besides room.

#include "core/schema/records.h"

namespace rota {

/// The names in NodeInfo::features.
namespace feature {
inline constexpr std::string_view kClaims = "claims";
inline constexpr std::string_view kCopies = "copies";  // To and from object stores.
inline constexpr std::string_view kImages = "images";
inline constexpr std::string_view kInput = "input";    // An older agent would drop it.
inline constexpr std::string_view kMounts = "mounts";  // Private to a pod.
inline constexpr std::string_view kNfs = "nfs";
inline constexpr std::string_view kSsh = "ssh";
inline constexpr std::string_view kStores = "stores";  // Object stores as mounts.
inline constexpr std::string_view kWorkers = "workers";
}  // namespace feature

/// Features and host paths. Only a path begins with a slash.
using Needs = std::vector<std::string>;

Needs needsOf(const JobSpec& spec, const Storage& storage);

/// The first that the node cannot meet, or null.
const std::string* firstUnmet(const Needs& needs, const NodeInfo& node);

/// "run images", to follow "cannot".
std::string deedFor(const std::string& need);
std::string hintFor(const std::string& need);

/// The host paths that the queues name, sorted.
std::vector<std::string> hostPathsOf(const Cluster& cluster);

}  // namespace rota
