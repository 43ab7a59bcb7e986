#pragma once

// The names of a job's objects on Kubernetes. Each follows from its arguments alone, so that making
// an object twice is harmless, and differs between controllers, so that they can share a namespace.

#include "core/schema/launch.h"
#include "core/spec.h"

namespace rota {

/// "rota-HOME-JOB", a DNS label: the job's headless Service, and the start of every other name.
std::string objectNameOf(const std::string& home, JobId job);

/// Of one run of one gang. A DNS label.
std::string gangNameOf(const std::string& home, const AttemptKey& key);

/// Of one attempt.
std::string podNameOf(const std::string& home, const AttemptKey& key);

/// A role's name, fit for DNS. No two roles of a job with an image have the same.
std::string dnsNameOfRole(const std::string& role);

/// "worker-0", or in an array "worker-0-TASK": the same in each attempt, and unique in its job.
std::string hostnameOf(const JobSpec& spec, const AttemptKey& key);

}  // namespace rota
