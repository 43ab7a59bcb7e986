#pragma once

// Which mounts a pod gets, and which a job may ask for.

#include <set>

#include "core/schema/status.h"

namespace rota {

/// Begins a shared secret's name in a Launch, so that it meets none of the owner's.
inline constexpr std::string_view kSharedPrefix = "shared.";

const Volume* findVolume(const Storage& storage, const std::string& name);

/// Whether `path` is `root` or lies below it.
bool isWithin(const std::string& path, const std::string& root);

struct Mounts {
  std::vector<PodMount> mounts;  // By path.
  std::string missingVolume;
};

/// The admin's and the job's, for pods of `role`, or of any role if that is empty. Sub-paths still
/// hold their {user} and {job}.
Mounts mountsOf(const JobSpec& spec, const Storage& storage, const std::string& role);

/// Why the job may not have its mounts in that queue. An admin needs no leave.
std::optional<Refusal> refuseMounts(const JobSpec& spec, const Queue& queue, bool admin);

/// The secrets that the job's own mounts and copies name.
std::set<std::string> secretsNamedBy(const JobSpec& spec);

/// Where a StoreSecret is among the secrets. A shared one has no owner.
std::string storeSecretReference(const std::string& owner, const std::string& name);

}  // namespace rota
