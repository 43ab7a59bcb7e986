#pragma once

#include <functional>
#include <set>

#include "core/schema/launch.h"
#include "core/spec.h"

namespace rota {

struct PlacedPod {
  /// Throws Corruption unless its role's `ports` has that name.
  std::uint16_t port(std::string_view name) const;

  const Role& role;
  std::uint32_t index = 0;
  std::string name;     // ROLE-INDEX, which is also its name for ssh.
  std::string address;  // Where the other pods reach it.
  const Booking& booking;
};

/// One attempt of one gang. A service's has one pod.
struct PlacedJob {
  JobId id = 0;
  const JobSpec& spec;
  std::string owner;
  std::string directory;
  Micros submittedAt = 0;
  TaskId task = 0;
  std::uint32_t attempt = 0;
  std::vector<PlacedPod> pods;  // By rank.
};

/// What one pod is about to be given.
struct PodSetup {
  /// For a setting that the job or its queue may have made. An inherited value does not count.
  void setUnlessGiven(const std::string& name, std::string value) {
    if (!given.contains(name)) {
      env[name] = std::move(value);
    }
  }

  std::vector<std::string> command{};
  std::map<std::string, std::string> env{};
  std::set<std::string> given{};  // The names that the job and its queue have set.
  std::vector<NodeVariable> nodeEnv{};
  std::vector<PodFile> files{};
  std::vector<PodMount> mounts{};
};

/// How one kind of distributed program finds its peers. Both functions are pure.
struct Framework {
  std::string_view name;

  /// Adds the roles, ports, endpoints and mounts that it needs to a spec that is not yet resolved,
  /// and so may hold anything, though at least one role. Refuses through checking::reject(). A
  /// second call changes nothing.
  void (*shape)(JobSpec& spec);

  /// Adds to what Rota gives every pod.
  void (*prepare)(const PlacedJob& job, std::uint32_t rank, PodSetup& pod);
};

using Frameworks = std::vector<Framework>;

/// Null if there is none.
const Framework* findFramework(const Frameworks& frameworks, std::string_view name);

/// Lets the spec's framework shape it, and resolves it.
std::optional<SpecProblem> resolve(JobSpec& spec, const Frameworks& frameworks);

}  // namespace rota
